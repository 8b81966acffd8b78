#pragma once
#include <functional>
#include <vector>

#include "parisi/functional.hpp"
#include "parisi/lower_bound.hpp"

// Adding and removing the break points of a path.
namespace pmle::parisi {

/// A first cell with less than this share stands for one of no width.
inline constexpr double kClosedShare = 1e-12;

/// How many steps m has, apart from the one up to L.
int step_count(const Expansion& at);

/// The same m on a finer mesh, whose new break points have rises of 0.
struct Refinement {
  Point point;
  std::vector<std::size_t> cell_of;  // by break point
  std::vector<bool> old;             // by break point
};

/// `cuts(cell)` gives decreasing distances from the end of the cell.
Refinement refined(const Point& point, const std::function<std::vector<double>(std::size_t)>& cuts);

/// The share of S between an instant and the end of its cell.
double share_left(const Covariance& xi, const Point& point, Instant instant);

/// Adds a cut to those of a cell, in place of any next to it, if it lies well inside the cell.
void insert_cut(double cut, double width, std::vector<double>& cuts);

/// Removes the break points that `keep` leaves out; their rises must be 0.
Point without(const Point& point, const std::vector<bool>& keep);

/// Removes the break points at which m does not rise.
Point without_plateaus(const Point& mesh);

/// Removes one step of m; the next step, if there is one, rises by both.
Point without_step(Point point, Index step, bool warm);

/// A step that may have lost its use. Such a step drifts towards an atom, which only shifts mu, and
/// needs ever more nodes on the way.
std::optional<Index> runaway_step(const Problem& problem, const Expansion& at);

/// What a second sliver could gain, if it is much narrower than the last cell.
double hidden_sliver(const Problem& problem, const Expansion& at);

/// How close to its end the last integrated cell could want a step, as a share of S: `usual`, or
/// less for a sliver, but not so close that it would gain less than `negligible`.
double finest_share(const Problem& problem, const Expansion& at, double usual, double negligible);

}  // namespace pmle::parisi
