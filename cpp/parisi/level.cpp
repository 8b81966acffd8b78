#include "parisi/level.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace pmle::parisi {
namespace {

/// Below this m^2 Var(phi), dividing a logarithm by m would magnify the quadrature's error.
constexpr double kWeakTilt = 1e-3;

/// E[e^(-m u) - 1 + m u - (m u)^2 / 2] / m^3, for u = phi less its mean.
Pack third_order(double height, const Level& next, const Block& block, const Pack* weights) {
  Pack sum{};
  for (Index j = block.begin; j < block.end; ++j) {
    const Pack fall = block.mean_value - next.value[j];
    const Pack t = height * fall;
    Pack term = fall * fall * fall * exp_remainder(t);
    if (height > 0) {
      const Pack whole = exponential(t < 200 ? t : broadcast(200)) - 1 - t * (1 + t / 2);
      term = t * t < 0.12 ? term : whole * (1 / (height * height * height));
    }
    sum += weights[j - block.begin] * term;
  }
  return sum;
}

template <int kCount>
void average_some(const Pack* weights, Index length, const double* source, Index source_stride,
                  double* target, Index target_stride) {
  std::array<Pack, kCount> sums{};
  for (Index j = 0; j < length; ++j) {
    for (int column = 0; column < kCount; ++column) {
      sums[column] += weights[j] * source[column * source_stride + j];
    }
  }
  for (int column = 0; column < kCount; ++column)
    store(target + column * target_stride, sums[column]);
}

/// Writes the logarithms of a block's transition weights, with phi taken relative to `base`, and
/// gives the greatest.
Pack log_transitions(Cell cell, const Level& next, const Block& block, double base, Pack* weights) {
  const double precision = 1 / std::sqrt(cell.variance);
  const double* nodes = &next.mesh.nodes[block.begin];
  const double* log_weights = &next.mesh.log_weights[block.begin];
  const double* values = &next.value[block.begin];
  const Pack y = block.y;
  Pack peak = broadcast(-kInfinity);
  for (Index j = 0, length = block.end - block.begin; j < length; ++j) {
    const Pack z = (nodes[j] - y) * precision;
    weights[j] = (log_weights[j] + cell.height * (values[j] - base)) - 0.5 * z * z;
    peak = larger(peak, weights[j]);
  }
  return peak;
}

/// Sums the lanes of the flows into each of the level's own nodes, with those into its image.
void gather(Pack* flows, const Level& level, double factor, double* target) {
  Pack* const own = flows + level.mirrored;
  const Index count = level.size() - level.mirrored;
  for (Index j = 0; j < level.mirrored; ++j) own[j] += own[-1 - j];
  for (Index j = 0; j < count; j += kLanes)
    store_some(target + j, totals(own + j) * factor, count - j);
}

}  // namespace

void Level::prepend_images(double extent) {
  auto& [nodes, log_weights] = mesh;
  mirrored = std::ranges::upper_bound(nodes, extent) - nodes.begin();
  nodes.insert(nodes.begin(), mirrored, 0);
  log_weights.insert(log_weights.begin(), mirrored, 0);
  for (Index j = 0; j < mirrored; ++j) {
    nodes[j] = -nodes[2 * mirrored - 1 - j];
    log_weights[j] = log_weights[2 * mirrored - 1 - j];
  }
}

void Level::fill_images() {
  const auto reflect = [&](double* column, double sign) {
    for (Index j = 0; j < mirrored; ++j) column[j] = sign * column[2 * mirrored - 1 - j];
  };
  reflect(value.data(), 1);
  reflect(slope.data(), -1);
  reflect(curvature.data(), 1);
  for (Index column = 0; column < columns; ++column) reflect(tangent(column), 1);
}

void Level::allocate(Index tangents) {
  columns = tangents;
  for (auto* array : {&value, &slope, &curvature}) array->resize(stride());
  tangent_storage.resize(stride() * columns);
}

void average_columns(const Level& level, const Block& block, const double* source,
                     Index source_stride, Index count, double* target) {
  const auto take = [&]<int kCount>(Index& column) {
    for (; column + kCount <= count; column += kCount) {
      average_some<kCount>(&level.transitions[block.offset], block.end - block.begin,
                           source + column * source_stride + block.begin, source_stride,
                           target + column * level.stride() + block.first, level.stride());
    }
  };
  Index column = 0;
  take.operator()<8>(column);
  take.operator()<4>(column);
  take.operator()<3>(column);
  take.operator()<1>(column);
}

void step_back(Cell cell, const Level& next, Block& block, Level& level) {
  const double m = cell.height;
  const double precision = 1 / std::sqrt(cell.variance);
  const Index length = block.end - block.begin;
  const double* nodes = &next.mesh.nodes[block.begin];
  const double* values = &next.value[block.begin];
  const double* slopes = &next.slope[block.begin];
  const double* curvatures = &next.curvature[block.begin];
  Pack* weights = &level.transitions[block.offset];
  const Pack y = block.y;
  const double base = values[length / 2];

  const Pack peak = log_transitions(cell, next, block, base, weights);
  Pack sum{}, value{}, slope{}, curvature{}, step{}, square_step{};
  for (Index j = 0; j < length; ++j) {
    const Pack weight = exponential(weights[j] - peak);
    const Pack z = (nodes[j] - y) * precision;
    weights[j] = weight;
    sum += weight;
    value += weight * values[j];
    slope += weight * slopes[j];
    curvature += weight * curvatures[j];
    step += weight * z;
    square_step += weight * z * z;
  }
  const Pack normaliser = 1 / sum;
  for (Pack* mean : {&value, &slope, &curvature, &step, &square_step}) *mean *= normaliser;
  block.mean_value = value;
  block.mean_step = step;
  block.mean_square_step = square_step;

  // The PDE gives d phi / d variance = E[drive] / 2, with drive = phi_yy + m phi_y^2.
  Pack value_variance{}, slope_variance{}, value_with_drive{}, step_with_drive{};
  for (Index j = 0; j < length; ++j) {
    const Pack weight = weights[j] *= normaliser;
    const Pack z = (nodes[j] - y) * precision;
    const Pack deviation = values[j] - value;
    const Pack slope_deviation = slopes[j] - slope;
    const Pack drive = weight * (curvatures[j] + m * slopes[j] * slopes[j]);
    value_variance += weight * deviation * deviation;
    slope_variance += weight * slope_deviation * slope_deviation;
    value_with_drive += drive * deviation;
    step_with_drive += drive * (z * z - square_step);
  }
  curvature += m * slope_variance;
  block.slope_variance = slope_variance;
  block.height_variance = (slope_variance + slope * slope + value_with_drive) / 2;
  block.variance_variance = step_with_drive / (4 * cell.variance);

  const Pack tilt = m * m * value_variance;
  bool any_weak = false;
  for (Index lane = 0; lane < block.count; ++lane) any_weak = any_weak || tilt[lane] < kWeakTilt;
  const Pack third = any_weak ? third_order(m, next, block, weights) : Pack{};
  const Pack second = value_variance / 2 + m * third;
  const Pack t = m * m * second;
  const Pack shortfall = 0.5 - t * (1.0 / 3 - t * (0.25 - t * 0.2));  // (t - log(1 + t)) / t^2
  Pack by_height = second * (1 - t * shortfall);
  block.height_height = 2 * (m * second * second * shortfall - third);
  if (m > 0) {
    const Pack log_mean = peak + logarithm(sum * (precision / std::sqrt(2 * M_PI)));
    const Pack strong = (value - base - log_mean * (1 / m)) * (1 / m);
    by_height = tilt < kWeakTilt ? by_height : strong;
    block.height_height =
        tilt < kWeakTilt ? block.height_height : (value_variance - 2 * strong) * (1 / m);
  }
  store(&level.value[block.first], value - m * by_height);
  store(&level.slope[block.first], slope);
  store(&level.curvature[block.first], curvature);
  const Index carried = level.columns - 2;
  store(level.tangent(carried) + block.first, by_height);
  store(level.tangent(carried + 1) + block.first, (curvature + m * slope * slope) / 2);
  average_columns(level, block, next.tangent(0), next.stride(), carried, level.tangent(0));
}

void carry_mass(Cell cell, const Level& level, Level& next, std::vector<Pack>& scratch) {
  scratch.assign(2 * next.stride(), Pack{});
  Pack* const weights = scratch.data() + next.stride();
  for (const Block& block : level.blocks) {
    const Pack mass = load_some(&level.mass[block.first], block.count);
    if (total(mass) == 0) continue;
    const Index length = block.end - block.begin;
    const Pack peak =
        log_transitions(cell, next, block, next.value[block.begin + length / 2], weights);
    Pack sum{};
    for (Index j = 0; j < length; ++j) sum += weights[j] = exponential(weights[j] - peak);
    const Pack share = mass / sum;
    for (Index j = 0; j < length; ++j) scratch[block.begin + j] += share * weights[j];
  }
  next.mass.assign(next.size(), 0);
  gather(scratch.data(), next, 1, next.mass.data() + next.mirrored);
}

void step_forward(Cell cell, const Level& level, Level& next, std::vector<Pack>& scratch,
                  Eigen::Ref<Matrix> responses) {
  const double precision = 1 / std::sqrt(cell.variance);
  const Index stride = next.stride();
  scratch.assign(3 * stride, Pack{});
  Pack* const flows = scratch.data();
  const double* const nodes = next.mesh.nodes.data();
  const double* const values = next.value.data();
  for (const Block& block : level.blocks) {
    const Pack mass = load_some(&level.mass[block.first], block.count);
    const Pack* weights = &level.transitions[block.offset];
    const Pack y = block.y;
    const Pack mean_value = block.mean_value;
    const Pack mean_square_step = block.mean_square_step;
    for (Index j = block.begin, end = block.end; j < end; ++j) {
      const Pack flow = mass * *weights++;
      const Pack z = (nodes[j] - y) * precision;
      const Pack deviation = values[j] - mean_value;
      flows[j] += flow;
      flows[stride + j] += flow * deviation;
      flows[2 * stride + j] += flow * (z * z - mean_square_step);
    }
  }
  next.mass.assign(next.size(), 0);
  const std::array targets{next.mass.data() + next.mirrored, responses.col(0).data(),
                           responses.col(1).data()};
  for (Index part = 0; part < 3; ++part) {
    gather(flows + part * stride, next, part == 2 ? precision * precision / 2 : 1, targets[part]);
  }
}

Vector shift_response(Cell cell, const Level& level, const Level& next,
                      std::span<const double> weights) {
  const double precision = 1 / std::sqrt(cell.variance);
  Vector response = Vector::Zero(next.size());
  for (const Block& block : level.blocks) {
    const Pack scaled = load_some(&weights[block.first], block.count) * precision;
    for (Index j = block.begin; j < block.end; ++j) {
      const Pack z = (next.mesh.nodes[j] - block.y) * precision;
      response[j] +=
          total(scaled * level.transitions[block.offset + j - block.begin] * (z - block.mean_step));
    }
  }
  return response;
}

}  // namespace pmle::parisi
