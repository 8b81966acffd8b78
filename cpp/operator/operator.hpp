#pragma once
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/monitor.hpp"
#include "operator/low_rank.hpp"
#include "operator/view.hpp"

namespace pmle {

class CompactMatrix;

/// J_ij = scale A_ij - null_ij at each observed pair, and 0 at missing ones and on the diagonal.
struct Couplings {
  MatrixView matrix;  // A
  double scale = 1;
  LowRank null = {};
  bool missing = false;  // whether A may have missing pairs; otherwise they are refused
  bool checked = false;  // whether A is already known to be symmetric
};

/// The largest multiple of a quantum that Operator::add_rows takes.
constexpr int kMostQuanta = 32;

/// Asks for `amount` times row `site` to be added to a field.
struct Change {
  int site;
  float amount;
};

/// Couplings as J_ij = centre + 2^exponent R_ij off the diagonal. R has no large mean, a typical
/// row of it peaks near 1, and R_ii = 0.
///
/// R = stored rows - low_rank(). A dense back end folds the whole null into its rows, which cost
/// O(n) anyway. A sparse one keeps it apart, so that a move costs O(degree + rank). `Field` joins
/// the two parts, and tests/operator holds every back end to this contract.
class Operator {
 public:
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  [[nodiscard]] int size() const { return n_; }
  [[nodiscard]] double centre() const { return centre_; }
  [[nodiscard]] int exponent() const { return exponent_; }
  /// Whether R = 0.
  [[nodiscard]] bool zero() const { return zero_; }
  [[nodiscard]] const LowRank& low_rank() const { return low_rank_; }
  [[nodiscard]] bool sparse() const { return couplings_.matrix.sparse(); }

  /// The columns that a sparse row stores. Empty for a dense one.
  [[nodiscard]] std::span<const std::int32_t> neighbours(int i) const {
    const MatrixView& matrix = couplings_.matrix;
    if (!sparse()) return {};
    return {matrix.columns + matrix.starts[i], matrix.columns + matrix.starts[i + 1]};
  }
  /// Whether some pairs are not coupled at all, so that distant sites interact only through others.
  [[nodiscard]] bool local() const {
    return couplings_.matrix.implicit_zeros() ? couplings_.null.empty() : couplings_.missing;
  }

  /// R_ij.
  [[nodiscard]] virtual double at(int i, int j) const = 0;
  /// The stored rows times x, in float64. The result does not depend on `threads`.
  [[nodiscard]] virtual std::vector<double> stored_times(std::span<const double> x, int threads,
                                                         Monitor& monitor) const = 0;
  /// field += amount * stored row i, in float64.
  virtual void add_row(int i, double amount, double* field) const = 0;
  /// J x.
  [[nodiscard]] std::vector<double> times(std::span<const double> x, int threads,
                                          Monitor& monitor) const;

  /// Writes row i of J.
  void write_row(int i, double* row) const;
  /// Writes all of J, mirrored from its upper triangle. `stride` is that of the rows, in entries.
  void write_dense(double* out, std::ptrdiff_t stride, Monitor& monitor) const;

  /// Readies all that follows, which works in single precision or less.
  /// Throws std::invalid_argument, naming the entry, if the matrix is not finite and symmetric.
  virtual void prepare_search(int threads, Monitor& monitor) = 0;
  /// Adds stored rows to a field of padded(n) entries. Pass a `quantum` of which every amount is a
  /// small whole multiple, which may be faster; or else zero.
  virtual void add_rows(std::span<const Change> changes, float quantum, float* field) const = 0;
  /// The dense back end's rounded copy, which can also add a part of a row. Otherwise null.
  [[nodiscard]] virtual const CompactMatrix* compact() const { return nullptr; }
  /// The length of each stored row.
  [[nodiscard]] std::span<const float> row_norms() const { return row_norms_; }
  /// At least |R_ij + low_rank().offset|, for every j that is not among neighbours(i).
  [[nodiscard]] double unlisted_bound(int i) const {
    return unlisted_bounds_.empty() ? 0 : unlisted_bounds_[i];
  }
  /// Whether the sizes of the entries differ widely.
  [[nodiscard]] bool wide() const { return !partners_.empty(); }
  /// If so, the site to which each is most strongly coupled.
  [[nodiscard]] std::span<const int> partners() const { return partners_; }
  /// Whether the two triangles agree in float32, and not just up to round-off.
  [[nodiscard]] bool mirrored() const { return mirrored_; }

 protected:
  /// A typical row peaks between 1 and 2, so a far higher peak means that sizes differ widely.
  static constexpr double kWidePeak = 6;

  Operator(const Couplings& couplings, std::string name);
  /// Sets the exponent from the largest sizes in some rows, none of them 0.
  void set_exponent(const std::vector<double>& row_peaks);
  [[noreturn]] void refuse_entry(int i, int j) const;
  void require_symmetric(int threads, Monitor& monitor) const;

  Couplings couplings_;
  std::string name_;
  int n_;
  double centre_ = 0;
  int exponent_ = 0;
  bool zero_ = true;
  LowRank low_rank_;
  std::vector<float> row_norms_, unlisted_bounds_;
  std::vector<int> partners_;
  bool mirrored_ = true;
};

/// The back end that suits the view. `name` is for error messages.
std::unique_ptr<Operator> make_operator(const Couplings& couplings, const std::string& name);

}  // namespace pmle
