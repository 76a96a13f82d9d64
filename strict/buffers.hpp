// A program's buffers while an operation holds them.
#pragma once

#include <memory>

#include "strict/holds.hpp"
#include "strict/memory.hpp"
#include "strict/report.hpp"

namespace strict {

// The library may read a source at any time until it gives it back, so any change before then is a fault.
class Source {
 public:
  Source() = default;
  explicit Source(Runs runs);
  // Of a call that has taken its own copy.
  explicit Source(Bytes copy) : data_(std::move(copy)) {}

  const Bytes& data() const { return data_; }
  bool is_held() const { return !runs_.empty(); }
  // Gives it back, and returns a sentence if it has changed.
  Message give_back();
  void release();

 private:
  Runs runs_;
  Bytes data_;
  Call call_;
  std::shared_ptr<Hold> hold_;
};

// The library may write a destination at any time until it delivers, so it is poisoned meanwhile.
class Destination {
 public:
  Destination() = default;
  explicit Destination(Runs runs);

  size_t bytes() const { return before_.size(); }
  bool is_held() const { return !runs_.empty(); }
  const Call& call() const { return call_; }
  // What shorter data do not cover gets its old content back.
  void deliver(const Bytes& data);

 private:
  Runs runs_;
  Bytes before_;
  Call call_;
  std::shared_ptr<Hold> hold_;
};

}  // namespace strict
