#pragma once
#include <Eigen/Core>

#include "common/legendre.hpp"

namespace pmle::cascade {

inline constexpr int kNodes = 16;
/// One number for each node of a panel.
using Panel = Eigen::Array<double, kNodes, 1>;

/// The Gauss-Legendre rule on [-1, 1], at a size that the compiler knows.
struct PanelRule {
  Panel nodes = Panel::Map(gauss_legendre(kNodes).nodes.data());
  Panel weights = Panel::Map(gauss_legendre(kNodes).weights.data());
};

inline const PanelRule& panel_rule() {
  static const PanelRule rule;
  return rule;
}

}  // namespace pmle::cascade
