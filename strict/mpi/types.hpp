// What MPI's datatypes and operations mean in bytes. The real library is asked.
#pragma once

#include <mpi.h>

#include <algorithm>

#include "strict/memory.hpp"

namespace strict::mpi {

inline MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  PMPI_Type_get_extent(type, &lower, &extent);
  return extent;
}

inline int size_of(MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  return size;
}

inline int combiner_of(MPI_Datatype type, int (&counts)[3]) {
  int combiner = 0;
  PMPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
  return combiner;
}

// Packs memory in which each byte holds a digit of its own offset, once for each digit.
inline Runs runs_of_one(MPI_Datatype type) {
  MPI_Aint first = 0;
  MPI_Aint span = 0;
  PMPI_Type_get_true_extent(type, &first, &span);
  const int size = size_of(type);
  int counts[3];
  if (size == span && combiner_of(type, counts) == MPI_COMBINER_NAMED)
    return {first, static_cast<size_t>(size)};
  if (span > 1 << 28) refuse("a datatype that spans more than 256 MiB");
  std::vector<MPI_Aint> offsets(size, first);
  std::vector<unsigned char> digits(span + 1), packed(size + 1);
  for (int shift = 0; span >> shift != 0; shift += 8) {
    for (MPI_Aint i = 0; i < span; ++i) digits[i] = static_cast<unsigned char>(i >> shift);
    int position = 0;
    PMPI_Pack(digits.data() - first, 1, type, packed.data(), size, &position, MPI_COMM_SELF);
    for (int i = 0; i < size; ++i) offsets[i] += MPI_Aint{packed[i]} << shift;
  }
  Runs runs;
  for (const MPI_Aint offset : offsets) runs.add(offset, 1);
  return runs;
}

inline Runs runs_of(MPI_Aint start, MPI_Aint count, MPI_Datatype type) {
  if (count == 0) return {};
  const Runs one = runs_of_one(type);
  const MPI_Aint extent = extent_of(type);
  if (one.size() == 1 && static_cast<MPI_Aint>(one[0].bytes) == extent)
    return {start + one[0].start, count * one[0].bytes};
  Runs all;
  for (MPI_Aint i = 0; i < count; ++i)
    for (const Run& run : one) all.add(start + i * extent + run.start, run.bytes);
  return all;
}

// `skip` counts elements.
inline Runs runs_in(const void* buffer, int count, MPI_Datatype type, MPI_Aint skip = 0) {
  if (count == 0) return {};
  return runs_of(reinterpret_cast<MPI_Aint>(buffer) + skip * extent_of(type), count, type);
}

// The predefined type of which an accumulate's type is made.
inline MPI_Datatype element_of(MPI_Datatype type) {
  int counts[3];
  if (combiner_of(type, counts) == MPI_COMBINER_NAMED) return type;
  std::vector<int> integers(counts[0] + 1);
  std::vector<MPI_Aint> addresses(counts[1] + 1);
  std::vector<MPI_Datatype> types(counts[2]);
  PMPI_Type_get_contents(type, counts[0], counts[1], counts[2], integers.data(), addresses.data(),
                         types.data());
  return element_of(types.at(0));
}

// Handles may differ from rank to rank, and these do not.
inline uint64_t identity_of(MPI_Datatype predefined) {
  char name[MPI_MAX_OBJECT_NAME] = {};
  int length = 0;
  PMPI_Type_get_name(predefined, name, &length);
  return std::hash<std::string>()(name);
}

// 0 for MPI_NO_OP, which may meet any other.
inline uint64_t identity_of_operation(MPI_Op op) {
  const MPI_Op all[] = {MPI_NO_OP, MPI_REPLACE, MPI_SUM,  MPI_PROD, MPI_MAX,  MPI_MIN,    MPI_LAND,
                        MPI_LOR,   MPI_LXOR,    MPI_BAND, MPI_BOR,  MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
  return std::find(std::begin(all), std::end(all), op) - all;
}

// left `op` right, on packed elements.
inline Bytes combine(const Bytes& left, const Bytes& right, MPI_Datatype type, MPI_Op op) {
  if (left.empty()) return left;
  const int count = static_cast<int>(left.size()) / size_of(type);
  const Runs runs = runs_of(0, count, type);
  intptr_t low = 0;
  intptr_t high = count * extent_of(type);
  for (const Run& run : runs)
    low = std::min(low, run.start), high = std::max<intptr_t>(high, run.start + run.bytes);
  std::vector<char> in(high - low), inout(high - low);
  runs.scatter(left, reinterpret_cast<intptr_t>(in.data() - low));
  runs.scatter(right, reinterpret_cast<intptr_t>(inout.data() - low));
  PMPI_Reduce_local(in.data() - low, inout.data() - low, count, type, op);
  return runs.gather(reinterpret_cast<intptr_t>(inout.data() - low));
}

}  // namespace strict::mpi
