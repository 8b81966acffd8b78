#pragma once
#include <vector>

#include "parisi/expansion.hpp"

namespace pmle::parisi {

/// Positive sizes, each moved by a factor e^t and then, if `conserved`, scaled to the same sum.
struct Sizes {
  Index first;  // of their variables
  Vector sizes;
  bool conserved;

  [[nodiscard]] Index count() const { return sizes.size(); }
  [[nodiscard]] Vector fractions() const { return sizes * (conserved ? 1 / sizes.sum() : 0.0); }

  /// Row i holds the derivatives of size i.
  [[nodiscard]] Matrix jacobian(Index variables) const;
  /// Adds the slope in these variables, and the curvature that comes from their own map.
  void add(const Vector& by_size, Jet& jet) const;
  /// A conserved sum leaves one variable idle: that of the largest size.
  void list(std::vector<Index>& variables) const;
};

/// How S and the path enter the functional: through each cell's variance and height in phi, and
/// through the penalty  -(1/2) integral of t xi''(t) m(t) dt.
class PathTerms {
 public:
  PathTerms(const Problem& problem, const Point& point, double depth);

  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  [[nodiscard]] Index variables() const { return rises_.first + rises_.count(); }

  /// Fills the cells' rows of `chain`, the derivatives of phi's variables in the expansion's. Adds
  /// the penalty, and all of the chain rule but chain' (phi's Hessian) chain.
  void add(const Vector& phi_gradient, Matrix& chain, Expansion& expansion);
  /// Lists the path's variables.
  void list(std::vector<Index>& inner) const;

 private:
  void add_cell(Index cell, const Vector& phi_gradient, Matrix& chain, Expansion& expansion);
  void add_warm_cell(Expansion& expansion);

  const Problem& problem_;
  const Point& point_;
  Sizes widths_, rises_;
  std::vector<Cell> cells_;
  std::vector<double> ends_;
  Matrix of_width_, of_rise_, of_end_;  // their derivatives, a row each
  Matrix end_partner_;                  // the Hessian gains of_end' end_partner, and its transpose
  Vector by_width_, by_rise_;           // the functional's slopes
};

}  // namespace pmle::parisi
