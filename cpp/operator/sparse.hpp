#pragma once
#include <vector>

#include "operator/numeric.hpp"
#include "operator/operator.hpp"

namespace pmle {

/// Compressed rows that share the caller's columns. Where absent pairs are 0, the null stays a
/// low-rank term, and a missing pair stores what cancels it. Where they are missing, it is
/// subtracted from the stored entries.
class SparseOperator final : public Operator {
 public:
  SparseOperator(const Couplings& couplings, const std::string& name);

  [[nodiscard]] double at(int i, int j) const override;
  [[nodiscard]] std::vector<double> stored_times(std::span<const double> x, int threads,
                                                 Monitor& monitor) const override;
  void add_row(int i, double amount, double* field) const override;

  void prepare_search(int threads, Monitor& monitor) override;
  void add_rows(std::span<const Change> changes, float quantum, float* field) const override;
  void add_part(Change change, int first, int count, float* part) const override;

 private:
  void read_entries();
  void normalise();
  [[nodiscard]] double entry(std::int64_t place) const {
    return entries_.empty() ? common_entry_ : entries_[place];
  }
  template <class T>
  void scatter(int i, T amount, T* field) const;

  const std::int64_t* starts_;
  const std::int32_t* columns_;
  std::vector<double> entries_;  // empty if all are equal, as in a graph with no weights
  double common_entry_ = 0;
};

}  // namespace pmle
