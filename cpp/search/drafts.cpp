#include "search/drafts.hpp"

#include <cmath>

namespace pmle::search {
namespace {

/// The share of a run that is enough to learn the size of the entries.
constexpr double kGlance = 0.125;

}  // namespace

Drafter::Drafter(const Terrain& terrain, const Plan& plan, const Options& options, Monitor& monitor)
    : model_(terrain.model),
      terrain_(terrain),
      plan_(plan),
      monitor_(monitor),
      size_(model_.collective.windows[kCount]),
      threads_(options.threads),
      time_limit_(options.time_limit),
      reading_time_(monitor.elapsed_seconds()),
      // Finishing a run takes less time than reading the matrix did.
      deadline_((model_.interval ? 0.8 : 0.95) * time_limit_ - reading_time_) {}

/// Runs the dynamics for a fraction of the planned steps.
template <class Dynamics>
void Drafter::follow(double fraction, const Dynamics& dynamics) {
  // Under a time limit, several kinds of run each get a share, rather than the first all of it.
  const double turns = std::ceil(clip(plan_.runs, 1, 8) / static_cast<double>(threads_));
  const double share = std::max(time_limit_ * std::min(fraction, 1.0) / turns, 10 * reading_time_);
  const double deadline = std::min(deadline_, monitor_.elapsed_seconds() + share);
  const auto steps = std::max<std::int64_t>(std::llround(fraction * plan_.steps), 3);
  Schedule schedule(steps, model_.n, deadline, monitor_);
  dynamics(schedule);
  if (schedule.hurried()) hurried_ = true;
}

void Drafter::cool(Draft& draft, std::span<const double> values, double heat, double fraction,
                   Random& random) {
  follow(fraction,
         [&](Schedule& schedule) { anneal(terrain_, values, heat, schedule, random, draft); });
}

/// Zero and a few points of the space on each side of it. They reach to `stretch` times the
/// typical entry that x would have on a support of the allowed size.
std::vector<double> Drafter::ladder(std::span<const double> x, int rungs, double stretch) const {
  const Totals totals = model_.totals(x);
  const double support = std::min(size_.high, totals[kCount]);
  const double reach = support > 0 ? stretch * std::sqrt(totals[kNorm] / support) + 1e-9 : 1;
  std::vector<double> values = {0};
  for (const double end : {model_.nearest(-reach), model_.nearest(reach)}) {
    for (int rung = 1; end != 0 && rung <= rungs; ++rung) values.push_back(end * rung / rungs);
  }
  std::ranges::sort(values);
  return values.size() > 1 ? values : model_.values;
}

/// A few values can end in a jump to some far beyond a typical entry. Their stiffness would
/// freeze the others, so most runs leave them to the polish.
std::vector<double> Drafter::usable_values(int index) const {
  constexpr double kJump = 2.5;
  std::vector<double> values = model_.values;
  if (index % 3 == 2) return values;
  const double support = clip<double>(size_.high, 1, model_.n);
  const double far = (index % 3 == 0 ? 3 : 12) * terrain_.amplitude * std::sqrt(model_.n / support);
  std::ranges::sort(values, {}, [](double value) { return std::abs(value); });
  const auto last =
      std::adjacent_find(values.begin() + 1, values.end(), [&](double kept, double next) {
        return std::abs(next) > std::max(far, kJump * std::abs(kept));
      });
  if (last != values.end()) values.erase(last + 1, values.end());
  std::ranges::sort(values);
  return values;
}

Style Drafter::style_of(std::size_t choices, int index, Random& random) const {
  const bool long_run = plan_.steps >= std::min(2500, 4 * model_.n);
  const bool lively = long_run ? index > 0 && index % 4 != 2 : index % 8 == 7;
  if (choices == 2 && lively) return kLively;
  Style style = choices == 2 ? kSmooth : choices > 0 ? kLayered : kInterior;
  // Sites tied by a huge bond flicker together, and only that flicker lets them turn.
  if (model_.couplings.compact.wide()) style.damping *= 0.6;
  // A strong first spring leaves only the top eigenvectors, so such runs all end much alike.
  if (index > 0) style.first_spring *= 1 - (choices > 0 ? 0.35 : 0.8) * random.uniform();
  return style;
}

bool Drafter::sparse(double support) const {
  return support < clip(24.0, model_.n / 8.0, model_.n / 3.0);
}

std::optional<Draft> Drafter::bifurcated(std::span<const double> values, double fraction, int index,
                                         Random& random) {
  std::optional<Draft> draft;
  const Style style = style_of(values.size(), index, random);
  follow(fraction * style.length,
         [&](Schedule& plan) { draft = bifurcate(terrain_, values, style, plan, random); });
  return draft;
}

/// Annealing on a few points is rougher than bifurcation, but steadier under windows and sizes.
Draft Drafter::interval_draft(int index, Random& random) {
  // Far from both ends there is only one valley.
  const bool open = 3 * terrain_.amplitude < std::min(-model_.low(), model_.high());
  const bool anneals = size_.bounded() || (index % 4 == 1 && !open);
  Draft draft = bifurcated({}, anneals ? kGlance : 1, index, random).value_or(resting());
  if (!anneals) return draft;
  if (!size_.bounded()) draft.multipliers = {};
  cool(draft, ladder(draft.x, 3, 3), 1, size_.bounded() ? 0.75 : 0.4, random);
  draft.coarse = true;
  return draft;
}

Draft Drafter::dense_draft(int index, Random& random) {
  if (model_.interval) return interval_draft(index, random);
  const std::vector<double> values = usable_values(index);
  const double choices = static_cast<double>(values.size());
  std::optional<Draft> draft;
  if (choices <= Model::kFewValues) {
    // Among several non-zero values, the layers can miscount the support.
    const bool lopsided = size_.bounded() && (sparse(size_.high) || sparse(model_.n - size_.high));
    const bool anneals = size_.bounded() && choices > 3 ? index % 2 == 0 : index % 4 == 1;
    // More layers make a step dearer, but the landscape smoother.
    const double fraction = std::min(1.0, 2.5 / (choices - 1));
    if (!anneals && !lopsided) draft = bifurcated(values, fraction, index, random);
  } else if (!size_.bounded()) {
    draft = bifurcated({}, 0.6, index, random);
    // A short anneal mends the rounding.
    if (draft) cool(*draft, values, choices < 16 ? 0.3 : 0.05, 1.3 / choices, random);
  }
  if (draft) return *std::move(draft);
  Draft melted = {std::vector<double>(model_.n)};
  for (double& entry : melted.x) entry = values[random.below(values.size())];
  // With more values, more moves are taken and a sweep costs more.
  const double fraction = model_.collective.constrained() ? 0.5 : std::min(0.5, 1.5 / choices);
  cool(melted, values, 1, sparse(size_.high) ? 1 : fraction, random);
  return melted;
}

Draft Drafter::sparse_draft(std::span<const double> guide, int index, Random& random) {
  constexpr double kExchanges = 8;  // cost about as much as one step of a bifurcation
  const bool whole = model_.few_valued() && (index % 4 < 2 || model_.values.size() <= 3);
  const std::vector<double> values =
      whole ? model_.values : ladder(guide, 1, 0.7 + 1.3 * random.uniform());
  Draft draft;
  follow(kExchanges, [&](Schedule& plan) { draft.x = exchange(terrain_, values, plan, random); });
  return draft;
}

Draft Drafter::guide_draft(int index, Random& random) {
  if (model_.few_valued()) return resting();
  return bifurcated({}, kGlance, index, random).value_or(resting());
}

bool Drafter::has_time() {
  if (monitor_.elapsed_seconds() < deadline_) return true;
  hurried_ = true;
  return false;
}

}  // namespace pmle::search
