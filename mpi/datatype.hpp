#pragma once

#include <mpi.h>

#include <vector>

namespace pgasbench {

// A committed type that picks pieces out of an array.
class Datatype {
 public:
  // All in bytes.
  Datatype(const std::vector<int>& lengths, const std::vector<MPI_Aint>& starts) {
    MPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(), starts.data(), MPI_BYTE,
                             &type_);
    MPI_Type_commit(&type_);
  }

  Datatype(int count, int length, MPI_Aint stride) {
    MPI_Type_create_hvector(count, length, stride, MPI_BYTE, &type_);
    MPI_Type_commit(&type_);
  }

  ~Datatype() { MPI_Type_free(&type_); }
  Datatype(const Datatype&) = delete;
  Datatype& operator=(const Datatype&) = delete;

  operator MPI_Datatype() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

}  // namespace pgasbench
