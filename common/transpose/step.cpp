// What a transpose step does besides communicating: listing its messages, packing and unpacking.

#include <algorithm>

#include "common/hash.hpp"
#include "common/transpose/transpose.hpp"

namespace pgasbench::transpose {

size_t Exchange::count(int sender, int receiver) const {
  return sender == receiver ? 0 : planes * before.width(sender) * after.width(receiver);
}

size_t Exchange::send_offset(int sender, int receiver) const {
  if (slot != 0) return slot * receiver;
  return planes * before.width(sender) *
         (after.start(receiver) - (sender < receiver ? after.width(sender) : 0));
}

size_t Exchange::receive_offset(int sender, int receiver) const {
  if (slot != 0) return slot * sender;
  return planes * after.width(receiver) *
         (before.start(sender) - (receiver < sender ? before.width(receiver) : 0));
}

Exchange Exchange::padded() const {
  Exchange same = *this;
  same.slot = members == 1 ? 0 : planes * before.widest() * after.widest();
  return same;
}

size_t padded_buffer_size(const Pencils& pencils) {
  int64_t most = 0;
  for (const Stage& stage : pencils.stages(0))
    if (stage.members > 1)
      most = std::max(most, stage.members * pencils.fields * pencils.untouched(stage.whole).widest() *
                                stage.before.widest() * stage.after.widest());
  return most;
}

size_t buffer_size(const Pencils& pencils) {
  int64_t most = 0;
  for (const Stage& stage : pencils.stages(0)) {
    const int64_t planes = pencils.fields * pencils.untouched(stage.whole).widest();
    for (int member = 0; member < stage.members; ++member) {
      const int64_t before = stage.before.width(member);
      const int64_t after = stage.after.width(member);
      most = std::max({most, planes * before * (stage.after.extent - after),
                       planes * after * (stage.before.extent - before)});
    }
  }
  return most;
}

size_t array_size(const Pencils& pencils, size_t which) {
  int64_t most = 0;
  for (size_t axis = pencils.first + which; axis <= pencils.last; axis += 2)
    most = std::max(most, pencils.largest_volume(static_cast<Axis>(axis)));
  return pencils.fields * most;
}

size_t fetch_size(const Pencils& pencils) {
  int64_t size = 1 << 16;
  for (const Stage& stage : pencils.stages(0)) size = std::max(size, stage.after.widest());
  return size;
}

Transpose::Transpose(const Case& request, Job& job)
    : ProblemWith(job),
      pencils_(request),
      mine_{pencils_.pencil(kX, job.rank), pencils_.pencil(kY, job.rank), pencils_.pencil(kZ, job.rank)},
      arrays_{Array<Complex>(array_size(pencils_, 0)), Array<Complex>(array_size(pencils_, 1))},
      fetched_(fetch_size(pencils_), Use::transfers),
      transposer_(outgrows_cache(arrays_[1].bytes())),
      block_(request.has("block") ? request.count("block") : 0),
      with_fft_(request.word("fft") == "on") {
  if (with_fft_) require_fourier_library();
  for (const Stage& stage : pencils_.stages(job.rank)) {
    const auto planes = static_cast<size_t>(pencils_.fields * mine_[stage.whole].extent[stage.untouched]);
    stages_.push_back({stage, stages_.size(), planes});
    choose_order(request.has("order") ? request.word("order") : "random", stages_.back());
    if (request.has("order")) list_transfers(stages_.back());
  }
}

void Transpose::choose_order(const std::string& order, Exchange& stage) const {
  const int first = order == "rotated" ? stage.me : 0;
  for (int i = 0; i < stage.members; ++i) stage.order.push_back((first + i) % stage.members);
  if (order == "random") shuffle(stage.order, hash(job.seed, job.rank, stage.index));
}

void Transpose::list_transfers(Exchange& stage) const {
  const auto add = [&](std::vector<Transfer>& transfers, int member, int sender, int receiver) {
    const size_t bytes = stage.count(sender, receiver) * sizeof(Complex);
    const size_t from = stage.send_offset(sender, receiver) * sizeof(Complex);
    const size_t to = stage.receive_offset(sender, receiver) * sizeof(Complex);
    const size_t piece = block_ == 0 ? bytes : block_;
    for (size_t done = 0; done < bytes; done += piece)
      transfers.push_back(
          {stage.rank_of(member), from + done, to + done, static_cast<int>(std::min(piece, bytes - done))});
  };
  for (const int member : stage.order) {
    add(stage.outgoing, member, stage.me, member);
    add(stage.incoming, member, member, stage.me);
  }
}

std::vector<Peer> Transpose::peers() const {
  std::vector<Peer> all;
  for (const Exchange& stage : stages_)
    for (int member = 0; member < stage.members; ++member)
      if (member != stage.me) all.push_back({stage.rank_of(member), member, stage.me});
  return all;
}

void Transpose::run_step() {
  transform(pencils_.first);
  for (const Exchange& stage : stages_) {
    variant->exchange(stage);
    transform(stage.sliced);
  }
}

size_t Transpose::plane_offset(const Exchange& stage, const Pencil& pencil, size_t plane) {
  const auto per_field = static_cast<size_t>(pencil.extent[stage.untouched]);
  return plane / per_field * pencil.volume() + plane % per_field * pencil.stride(stage.untouched);
}

// A message holds, plane by plane, the sender's rows cut down to the receiver's slice.
void Transpose::pack(const Exchange& stage, std::byte* send_buffer) {
  job.phase(Phase::pack);
  const Pencil& source = mine_[stage.whole];
  for (int receiver = 0; receiver < stage.members; ++receiver) {
    if (stage.count(stage.me, receiver) == 0) continue;
    Complex* packed = reinterpret_cast<Complex*>(send_buffer) + stage.send_offset(stage.me, receiver);
    const auto width = static_cast<size_t>(stage.after.width(receiver));
    for (size_t plane = 0; plane < stage.planes; ++plane) {
      const Complex* rows =
          array_along(stage.whole) + plane_offset(stage, source, plane) + stage.after.start(receiver);
      for (int64_t row = 0; row < source.extent[stage.sliced]; ++row, packed += width) {
        transposer_.copy(rows + row * source.stride(stage.sliced), packed, width);
        job.worked_on(width, sizeof(Complex));
      }
    }
  }
  finish_streaming();
}

void Transpose::place(const Exchange& stage, size_t plane, size_t first, size_t count, const Complex* rows,
                      size_t row_stride) {
  const Pencil& target = mine_[stage.sliced];
  Complex* to = array_along(stage.sliced) + plane_offset(stage, target, plane) + first;
  const auto to_stride = static_cast<size_t>(target.stride(stage.whole));
  const auto width = static_cast<size_t>(target.extent[stage.whole]);
  for (size_t i = 0, high = 0; i < count; i += high) {
    high = std::min(Transposer::rows_from(to + i, to_stride), count - i);
    for (size_t j = 0; j < width; j += Transposer::kColumns) {
      const size_t wide = std::min(Transposer::kColumns, width - j);
      transposer_.tile(rows + i * row_stride + j, row_stride, to + j * to_stride + i, to_stride, high, wide);
      job.worked_on(high * wide, sizeof(Complex));
    }
  }
}

void Transpose::keep_own(const Exchange& stage) { take_from(stage, stage.me, array_along(stage.whole)); }

void Transpose::take_from(const Exchange& stage, int member, const Complex* its_source) {
  job.phase(member == stage.me ? Phase::unpack : Phase::transfer);
  const Pencil source = pencils_.pencil(stage.whole, stage.rank_of(member));
  const Complex* share = its_source + stage.after.start(stage.me);
  for (size_t plane = 0; plane < stage.planes; ++plane)
    place(stage, plane, source.start[stage.sliced], source.extent[stage.sliced],
          share + plane_offset(stage, source, plane), source.stride(stage.sliced));
  finish_streaming();
}

void Transpose::take_from(const Exchange& stage, int member, const std::function<void(const Rows&)>& fetch) {
  if (stage.count(member, stage.me) == 0) return;
  const Pencil source = pencils_.pencil(stage.whole, stage.rank_of(member));
  const auto height = static_cast<size_t>(source.extent[stage.sliced]);
  const auto stride = static_cast<size_t>(source.stride(stage.sliced));
  const auto length = static_cast<size_t>(stage.after.width(stage.me));
  const size_t at_once = fetched_.size() / length;
  for (size_t plane = 0; plane < stage.planes; ++plane)
    for (size_t row = 0; row < height; row += at_once) {
      const size_t offset = plane_offset(stage, source, plane) + row * stride + stage.after.start(stage.me);
      const Rows rows = {stage.rank_of(member),           offset, stride,
                         std::min(at_once, height - row), length, fetched_.data()};
      job.phase(Phase::transfer);
      fetch(rows);
      job.phase(Phase::unpack);
      place(stage, plane, source.start[stage.sliced] + row, rows.count, rows.into, length);
      if (job.checked) poison(rows.into, rows.count * rows.bytes());
    }
  finish_streaming();
}

void Transpose::unpack(const Exchange& stage, std::byte* receive_buffer) {
  job.phase(Phase::unpack);
  const auto width = static_cast<size_t>(stage.after.width(stage.me));
  for (int sender = 0; sender < stage.members; ++sender) {
    const size_t count = stage.count(sender, stage.me);
    if (count == 0) continue;
    Complex* packed = reinterpret_cast<Complex*>(receive_buffer) + stage.receive_offset(sender, stage.me);
    for (size_t plane = 0; plane < stage.planes; ++plane)
      place(stage, plane, stage.before.start(sender), stage.before.width(sender),
            packed + plane * (count / stage.planes), width);
    if (job.checked) poison(packed, count * sizeof(Complex));
  }
  finish_streaming();
}

}  // namespace pgasbench::transpose
