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

 private:
  bool read_narrow();
  void read_wide();
  void normalise();
  /// use(code), where the entry at a place is unit_ * code(place).
  template <class Use>
  void with_codes(const Use& use) const;
  [[nodiscard]] double entry(std::int64_t place) const;

  const std::int64_t* starts_;
  const std::int32_t* columns_;
  // The narrowest form that is exact holds the codes. With neither, all are 1.
  std::vector<float> narrow_;
  std::vector<double> wide_;
  double unit_ = 1;
};

}  // namespace pmle
