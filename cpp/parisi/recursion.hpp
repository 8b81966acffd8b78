#pragma once
#include <cmath>
#include <span>
#include <vector>

#include "parisi/level.hpp"

namespace pmle::parisi {

/// How carefully to integrate.
struct Resolution {
  double depth = 30;                  // aim at relative errors of e^-depth
  double rarity = 1;                  // probabilities this small still matter
  std::size_t whole = 0;              // keep every node's mass moving through this many cells
  bool mirror = true;                 // use y -> -y where the space allows
  std::span<const double> cuts = {};  // terminal fields at which a later average may jump
  bool tangents = true;  // keep the transitions, and the derivatives in later cells' m and d
  Index most_numbers = 120'000'000;  // that all levels together may have

  /// Events less likely than e to minus this are left out.
  [[nodiscard]] double tail_depth() const { return depth - std::log(rarity); }
};

/// What these cells hold for a field at their start.
Future future_of(std::span<const Cell> cells, const Resolution& resolution);

/// Solves the PDE backwards through cells of constant m, on the fields that matter.
/// Level 0 holds the starting fields, and level c + 1 the end of cell c.
class Recursion {
 public:
  explicit Recursion(const Site& site) : site_(site) {}

  void solve(std::span<const Cell> cells, double mu, std::span<const double> starts,
             const Resolution& resolution);
  /// Frees the storage that is otherwise kept for the next solve.
  void release() { levels_.clear(); }

  [[nodiscard]] std::span<Level> levels() { return {levels_.data(), cells_.size() + 1}; }
  [[nodiscard]] const Site& site() const { return site_; }
  /// How many numbers the levels have, of which few are kept without `tangents`.
  [[nodiscard]] Index stored() const { return stored_; }
  /// Whether level 0 holds the moduli of the starting fields.
  [[nodiscard]] bool mirrored() const { return mirror_; }
  /// The terminal condition on the last level's nodes.
  [[nodiscard]] std::span<const Response> terminal() const { return terminal_; }
  /// Nodes of no weight on the last level, whose curvature stands for a kink's delta function.
  [[nodiscard]] std::span<const std::pair<Index, Kink>> kink_nodes() const { return kink_nodes_; }

 private:
  [[nodiscard]] Range reach(std::size_t cell, Range from) const;
  [[nodiscard]] bool settles(std::size_t level, const Zone& zone) const;
  void plan_demand();
  void place_nodes(std::size_t level, double strip);
  void fill_terminal();
  void group_nodes(std::size_t level);
  void fill_level(std::size_t level);

  const Site& site_;
  std::vector<Cell> cells_;
  double mu_ = 0;
  Resolution resolution_;
  double sigmas_ = 0;  // where a Gaussian is cut off
  Range slopes_{};     // of phi, on the fields that the starts can reach
  bool mirror_ = false;
  Index stored_ = 0;           // numbers, by the levels filled so far
  std::vector<Level> levels_;  // may outnumber the cells
  std::vector<Response> terminal_;
  std::vector<Shock> shocks_;  // of the level being filled, the sharpest first
  std::vector<Kink> kinks_;
  std::vector<std::pair<Index, Kink>> kink_nodes_;
};

}  // namespace pmle::parisi
