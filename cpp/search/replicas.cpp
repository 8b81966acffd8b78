#include "search/replicas.hpp"

#include <cmath>
#include <utility>

#include "operator/numeric.hpp"

namespace pmle::search {
namespace {

constexpr int kUnit = 4096;       // stands for a position of 1, and leaves room for forces of 8
constexpr int kFraction = 32767;  // stands for a factor of 1
constexpr int kDraws = 4096;      // random numbers in the table
constexpr int kCached = 1 << 15;  // so many sites stay in the cache, in any order
constexpr int kAhead = 64;        // on a larger graph, a sweep fetches so many links ahead

Broadcast fixed(double value, double unit) {
  const auto scaled = static_cast<float>(value * unit);
  return Broadcast(static_cast<int>(nearest_whole(limit_size(scaled, kFraction))));
}

/// Uniform on [-1, 1] as factors. A site reads a vector of them from a random place.
const std::int16_t* noise_table() {
  static const auto kTable = [] {
    std::array<std::int16_t, kDraws + Population::kMost> table = {};
    Random random(0);
    for (std::size_t k = 0; k < table.size(); ++k) {
      table[k] = static_cast<std::int16_t>((2.0 * k / (table.size() - 1) - 1) * kFraction);
      std::swap(table[k], table[random.below(k + 1)]);
    }
    return table;
  }();
  return kTable.data();
}

/// The sites in breadth-first order (Cuthill-McKee), which brings neighbours close in memory.
std::vector<int> breadth_first(const SpinGraph& graph, std::span<const int> degrees) {
  const int n = graph.size();
  std::vector<std::int64_t> starts = large_vector<std::int64_t>(n + 1);
  std::inclusive_scan(degrees.begin(), degrees.end(), starts.begin(), std::plus(), std::int64_t{0});
  starts[n] = starts[n - 1];
  std::vector<int> neighbours = large_vector<int>(starts[n]), order(n + 1);
  for (const auto [i, j, weight] : graph.edges) {
    neighbours[--starts[i]] = j;
    neighbours[--starts[j]] = i;
  }
  std::vector<std::uint8_t> seen(n);
  for (int next = 0, count = 0, root = 0; next < n; ++next) {
    if (next == count) {
      while (seen[root] != 0) ++root;
      seen[order[count++] = root] = 1;
    }
    __builtin_prefetch(&starts[order[std::min(next + 16, count - 1)]]);
    __builtin_prefetch(neighbours.data() + starts[order[std::min(next + 8, count - 1)]]);
    for (std::int64_t place = starts[order[next]], end = starts[order[next] + 1]; place < end;
         ++place) {
      order[count] = neighbours[place];
      count += 1 - std::exchange(seen[neighbours[place]], 1);
    }
  }
  order.pop_back();
  return order;
}

/// Sorts each block of the order by degree. Sites that were next to each other are parted too,
/// since a site that follows a neighbour must wait for its result.
void sort_blocks(std::span<int> order, std::span<const int> degrees) {
  constexpr int kBlock = 4096, kStride = 7, kDegrees = 128;
  std::vector<int> block;
  for (std::size_t first = 0; first < order.size(); first += kBlock) {
    const std::span<int> part = order.subspan(first, std::min<int>(kBlock, order.size() - first));
    block.assign(part.begin(), part.end());
    const auto key = [&](int i) { return std::min(degrees[i], kDegrees - 1); };
    std::array<int, kDegrees + 1> places = {};
    for (const int i : block) ++places[key(i) + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (int offset = 0; offset < kStride; ++offset) {
      for (std::size_t k = offset; k < block.size(); k += kStride)
        part[places[key(block[k])]++] = block[k];
    }
  }
}

}  // namespace

Replicas::Replicas(const SpinGraph& graph, const Tuning& tuning)
    : tuning_(tuning), places_(graph.size()), field_(graph.size()) {
  const int n = graph.size();
  struct Row {
    double scale;
    std::uint32_t next, place;
  };
  std::vector<Row> rows = large_vector<Row>(n);
  std::vector<int> degrees = large_vector<int>(n), order;
  double spread = 0;
  for (const auto [i, j, weight] : graph.edges) {
    for (const int site : {i, j}) {
      ++degrees[site];
      rows[site].scale += weight * weight;
    }
    spread += j - i;
  }
  if (n > kCached && spread > kCached / 8.0 * graph.edges.size()) {
    order = breadth_first(graph, degrees);
  } else {
    order.resize(n);
    std::iota(order.begin(), order.end(), 0);
  }
  sort_blocks(order, degrees);

  const double mean_degree = 2.0 * graph.edges.size() / n;
  std::vector<double> hub_factors(std::ranges::max(degrees) + 1);
  std::uint32_t links = 0;
  for (int place = 0; place < n; ++place) {
    const int i = order[place], degree = degrees[i];
    double& factor = hub_factors[degree];
    if (factor == 0) factor = std::pow(std::max(degree, 1) / mean_degree, tuning.hub_power);
    const double scale = 1 / (std::sqrt(rows[i].scale) * factor + 1e-150);
    places_[i] = place;
    rows[i] = {scale * kFraction, links, static_cast<std::uint32_t>(place)};
    field_[place] = fixed(graph.field[i], scale * kUnit);
    links += degree;
    if (slices_.empty() || slices_.back().degree != degree) slices_.emplace_back();
    slices_.back() = {place + 1, degree, links};
  }
  links_ = large_vector<Link>(links + kAhead);
  for (const auto [i, j, weight] : graph.edges) {
    links_[rows[i].next++] = {rows[j].place, fixed(weight, rows[i].scale)};
    links_[rows[j].next++] = {rows[i].place, fixed(weight, rows[j].scale)};
  }
}

bool Replicas::expander() const {
  constexpr double kSurface = 0.38;  // a ball of 1000 sites in a cubic lattice has a third
  const std::size_t volume = std::min<std::size_t>(places_.size() / 4, 4096);
  std::vector<bool> seen(places_.size());
  std::vector<int> ball = {places_[places_.size() / 2]};
  std::size_t inside = 0;
  for (; inside < ball.size() && ball.size() < volume; ++inside) {
    const Slice slice = *std::ranges::upper_bound(slices_, ball[inside], {}, &Slice::end);
    const Link* row = links_.data() + (slice.end_link - (slice.end - ball[inside]) * slice.degree);
    for (const Link& link : std::span(row, slice.degree)) {
      if (!seen[link.site]) ball.push_back(static_cast<int>(link.site));
      seen[link.site] = true;
    }
  }
  return static_cast<double>(inside) < (1 - kSurface) * static_cast<double>(ball.size());
}

/// Calls update(site, its local field over the norm of its row) for each site in turn.
template <int Width, class Update>
[[gnu::always_inline]] inline void Replicas::sweep(const Lanes<Width>* x,
                                                   const Update& update) const {
  using Vector = Lanes<Width>;
  const Link* link = links_.data();
  const Broadcast* field = field_.data();
  int site = 0;
  const auto term = [&](int k) {
    if constexpr (Width < Population::kMost) __builtin_prefetch(x + link[k + kAhead].site);
    return x[link[k].site] * Vector(link[k].weight);
  };
  for (const Slice slice : slices_) {
    const auto visit = [&](auto degree) __attribute__((always_inline)) {
      for (; site < slice.end; ++site, link += degree) {
        Vector even(field[site]), odd = (degree & 1) != 0 ? term(degree - 1) : Vector(Broadcast());
        for (int k = 0; k + 1 < degree; k += 2) {
          even = even + term(k);
          odd = odd + term(k + 1);
        }
        update(site, even + odd);
      }
    };
    switch (slice.degree) {
      case 4:
        visit(std::integral_constant<int, 4>());
        break;
      case 5:
        visit(std::integral_constant<int, 5>());
        break;
      case 6:
        visit(std::integral_constant<int, 6>());
        break;
      default:
        visit(slice.degree);
    }
  }
}

template <int Width>
Population Replicas::run_lanes(Schedule& schedule, Random& random, bool varied, const Spins* start,
                               double heat) const {
  using Vector = Lanes<Width>;
  constexpr double kScatter = 0.2;
  const int n = static_cast<int>(places_.size());
  const Vector high{Broadcast(kUnit)}, low(Broadcast(-kUnit));
  const std::int16_t* table = noise_table();
  auto counter = static_cast<std::uint32_t>(random.bits());
  const auto noise = [&] {
    counter = counter * 1664525 + 1013904223;
    return Vector::load(table + counter / (0x100000000 / kDraws));
  };
  Aligned<Vector> positions(n), velocities(n);
  Vector* x = positions.data();
  Vector* v = velocities.data();
  for (int i = 0; i < n; ++i) {
    x[places_[i]] = start != nullptr ? ((*start)[i] != 0 ? low : high)
                                     : noise() * Vector(fixed(kScatter, kUnit));
  }

  std::array<std::int16_t, Width> shares = {};
  for (int r = 0; varied && r < Width / 2; ++r) shares[r] = kFraction - 2 * r * kFraction / Width;
  const Vector unrest = Vector::load(shares.data());

  while (schedule.advance()) {
    const double length = clip(std::log10(schedule.expected_steps() / 20), 0.0, 1.999);
    const double left = heat * (1 - schedule.progress());
    const auto now = [&](auto course, double unit) {
      const ReplicaParameters* shorter = &tuning_.replicas[static_cast<int>(length)];
      return Vector(fixed(std::lerp((shorter[0].*course).at(left), (shorter[1].*course).at(left),
                                    length - std::floor(length)),
                          unit));
    };
    // A factor is at most 1, so the large ones are applied as an eighth and doubled thrice.
    const Vector gain = now(&ReplicaParameters::gain, kFraction / 8.0);
    const Vector spring = now(&ReplicaParameters::spring, -kFraction / 8.0);
    const Vector inertia = now(&ReplicaParameters::inertia, kFraction);
    const Vector kick = now(&ReplicaParameters::noise, kUnit) +
                        unrest * Vector(fixed(tuning_.unrest.at(left), kUnit));
    const Vector wall = now(&ReplicaParameters::wall, kFraction);
    sweep(x, [&](int i, const Vector& local) {
      const Vector eighth = local * gain + x[i] * spring;
      const Vector quarter = eighth + eighth, half = quarter + quarter;
      const Vector wanted = (v[i] * inertia + noise() * kick) + (half + half);
      const Vector next = min(max(wanted, low), high);
      v[i] = (next - x[i]) + (wanted - next) * wall;
      x[i] = next;
    });
  }
  // Descent on the signs. A site with no net field turns, which lets domain walls drift.
  for (const Vector& tie : {Vector(Broadcast(0)), Vector(Broadcast(16))}) {
    sweep(x, [&](int i, const Vector& local) { x[i] = high ^ (local < x[i] * tie); });
  }
  Population population(n, Width);
  for (int i = 0; i < n; ++i) population.words[i] = x[places_[i]].signs();
  return population;
}

Population Replicas::run(Schedule& schedule, Random& random, bool varied, const Spins* start,
                         double heat) const {
  return places_.size() > kCached
             ? run_lanes<Population::kMost / 2>(schedule, random, varied, start, heat)
             : run_lanes<Population::kMost>(schedule, random, varied, start, heat);
}

}  // namespace pmle::search
