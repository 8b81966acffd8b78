// The starts of message passing, and the choice among its ends and of k.
#include <map>
#include <numeric>
#include <set>

#include "clustering/partitions.hpp"
#include "clustering/ranges.hpp"

namespace pmle::clustering {
namespace {

/// Further starts are made while entries x k x starts stays below these, times the effort. Rugged
/// data, with more outlying eigenvalues than k groups explain, have many fixed points.
constexpr double kWork = 3e5, kRuggedWork = 3e7;
/// On rugged data the model is wrong, and overrates the differences in evidence between its ends.
constexpr double kRuggedCloseEvidence = 0.15;
constexpr int kMostStarts = 10, kMostRepairs = 2;
constexpr int kRoundsBeforeMerging = 6;
constexpr double kEvidenceError = 6e-3;  // of itself, when message passing has settled

/// A rough fit of about twice as many groups as are wanted.
struct Split {
  Block marginals;
  const Embedding* matrix;
};

class Starts {
 public:
  Starts(const MessagePassing& method, const Request& request, Monitor& monitor)
      : method_(method),
        request_(request),
        monitor_(monitor),
        random_(request.seed),
        sign_(request.pattern == Pattern::repel ? -1 : 1) {}

  /// How many starts the work allows.
  int count(int k) {
    const double work = (rugged(k) ? kRuggedWork : kWork) / (method_.entries * k);
    return std::max(static_cast<int>(request_.effort * std::min<double>(work, kMostStarts)), 1);
  }

  /// From all the starts, each of them repaired.
  FixedPoint best_with(int k) {
    if (k == 1) return one_group();
    const int starts = count(k);
    const double close = rugged(k) ? kRuggedCloseEvidence : kCloseEvidence;
    std::vector<FixedPoint> ends;
    // An end that finds groups but never settles has usually joined two of them.
    const auto stuck = [&] { return !ends[0].converged && ends[0].evidence > 0; };
    for (int start = 0; start < starts || (start == starts && stuck()); ++start) {
      for (const Spectrum* source : sources(start % method_.variants, k)) {
        ends.push_back(descend(*source, k, start > 0));
        std::ranges::stable_sort(ends, std::greater(), &FixedPoint::evidence);
        const double least = ends[0].evidence - close * std::abs(ends[0].evidence);
        std::erase_if(ends, [&](const FixedPoint& end) { return end.evidence < least; });
      }
    }
    if (ends.size() > 1) ends[0].marginals = consensus(ends);
    return std::move(ends[0]);
  }

  /// From the first start alone, with no repair.
  FixedPoint first_with(int k, Schedule schedule) {
    if (k == 1) return one_group();
    std::vector<FixedPoint> ends;
    for (const Spectrum* source : sources(0, k))
      ends.push_back(refine(labels(*source, k - 1, k, method_.known, false), k, schedule));
    return std::move(*std::ranges::max_element(ends, {}, &FixedPoint::evidence));
  }

  FixedPoint one_group() {
    const Eigen::Index n = spectrum(0, 0).matrix().metric.size();
    return {Block::Ones(n, 1), Eigen::MatrixXd::Ones(1, 1)};
  }

  /// A split of `found` from which any number of groups up to `most` may be merged.
  Split split_for(const FixedPoint& found, int most) {
    return split(found, *sources(0, most).back(), most - 1, false);
  }

  [[nodiscard]] FixedPoint merge(const Split& finer, int k, Schedule schedule) const {
    return refine(with_known(merged(finer.marginals, *finer.matrix, k), k), k, schedule);
  }

  /// Message passing takes the known labels for data, but the evidence is meant to be given them.
  [[nodiscard]] FixedPoint refine(const Labels& start, int k, Schedule schedule) const {
    Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(k);
    for (const int group : method_.known) {
      if (group >= 0) ++counts[group];
    }
    const double given = (counts * (counts.max(1.0) / std::max(counts.sum(), 1.0)).log()).sum();
    schedule.least_evidence += given;
    FixedPoint found = method_.refine(start, k, schedule);
    found.evidence -= given;
    return found;
  }

  /// One more than the number of outlying eigenvalues.
  int suggested(int most) {
    spectrum(0, 0).resolve(1);
    return 1 + spectrum(0, request_.pattern == Pattern::either ? 0 : sign_).outliers(most - 1);
  }

 private:
  Spectrum& spectrum(int variant, int sign) {
    if (!embeddings_.contains(variant)) embeddings_.emplace(variant, method_.embedding(variant));
    const std::pair key(variant, sign);
    if (!spectra_.contains(key)) {
      const double radius = sign != 0 ? 1.02 * std::abs(spectrum(variant, 0).values()[0]) : 0;
      spectra_.emplace(key, Spectrum(embeddings_.at(variant), sign, radius, Random(random_.bits()),
                                     request_.threads, monitor_));
    }
    return spectra_.at(key);
  }

  bool rugged(int k) {
    Spectrum& first = spectrum(0, 0);
    first.resolve(k - 1);
    return std::abs(first.values()[k - 1]) > first.matrix().edge;
  }

  /// The eigenvectors at the end that the pattern asks for; and if it leaves that open and the
  /// other end has larger ones, those of both ends too.
  std::vector<Spectrum*> sources(int variant, int k) {
    Spectrum& both = spectrum(variant, 0);
    both.resolve(k - 1);
    if ((sign_ * both.values().head(k - 1).array() > 0).all()) return {&both};
    Spectrum& one = spectrum(variant, sign_);
    one.resolve(k - 1);
    const double other = -both.values().head(k - 1).minCoeff();
    if (request_.pattern != Pattern::either || other <= one.values()[k - 2]) return {&one};
    return {&one, &both};
  }

  Labels labels(const Spectrum& source, int dimensions, int k, const Labels& seeds, bool explore) {
    return spectral_labels(source, dimensions, k, seeds, method_.known, explore ? 1 : 3, random_,
                           request_.threads, monitor_);
  }

  Split split(const FixedPoint& found, const Spectrum& source, int dimensions, bool explore) {
    const int many = std::max(std::min(2 * found.k() + 2, method_.rows), found.k());
    const Labels start = labels(source, dimensions, many, likeliest(found.marginals), explore);
    return {method_.refine(start, many, {kRoundsBeforeMerging}).marginals, &source.matrix()};
  }

  /// k-means tends to split large groups and join small ones, and message passing keeps that. So
  /// a repair fits twice as many groups, and merges them.
  FixedPoint descend(const Spectrum& source, int k, bool explore) {
    Schedule schedule = {request_.most_rounds, explore};
    FixedPoint found = refine(labels(source, k - 1, k, method_.known, explore), k, schedule);
    for (int repair = 0; repair < kMostRepairs; ++repair) {
      if (!explore && !has_near_duplicates(found)) break;
      schedule.least_evidence = found.evidence;
      FixedPoint other = merge(split(found, source, k - 1, explore), k, schedule);
      if (other.evidence <= found.evidence) break;
      found = std::move(other);
    }
    return found;
  }

  /// The labels, renamed so that they agree with the known ones as far as they can.
  [[nodiscard]] Labels with_known(Labels labels, int k) const {
    if (method_.known.empty()) return labels;
    Block overlaps = Block::Zero(k, k);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (method_.known[i] >= 0) ++overlaps(method_.known[i], labels[i]);
    }
    const std::vector<int> names = matching(overlaps);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] >= 0) labels[i] = method_.known[i] >= 0 ? method_.known[i] : names[labels[i]];
    }
    return labels;
  }

  const MessagePassing& method_;
  const Request& request_;
  Monitor& monitor_;
  Random random_;
  int sign_;
  std::map<int, Embedding> embeddings_;
  std::map<std::pair<int, int>, Spectrum> spectra_;
};

/// A group that is the likeliest of no row, or of one, is a copy of others. The fit goes on
/// without.
FixedPoint without_empty(const Starts& starts, FixedPoint found, int named, int most_rounds) {
  Labels labels = likeliest(found.marginals);
  std::vector<int> names(found.k());
  for (const int label : labels) {
    if (label >= 0) ++names[label];
  }
  int k = 0;
  for (int group = 0; group < found.k(); ++group)
    names[group] = group < named || names[group] > 1 ? k++ : -1;
  if (k == found.k() || k < 2) return found;
  for (int& label : labels) label = label >= 0 ? names[label] : label;
  return without_empty(starts, starts.refine(labels, k, {most_rounds}), named, most_rounds);
}

/// The fixed point of the largest evidence, for k up to `limit`.
FixedPoint with_likeliest_k(Starts& starts, const MessagePassing& method, const Request& request,
                            int limit) {
  // The outliers undercount near the threshold, and overcount where edges form triangles.
  const int least = method.known.empty() ? 1 : std::max(std::ranges::max(method.known) + 1, 1);
  const int most = std::max(std::min(limit, method.rows), least);
  const int first = std::clamp(std::max(starts.suggested(most), 2), least, most);
  // Whatever ends below one group's evidence gives way to that, if one group is allowed.
  const Schedule useful = {request.most_rounds, false, least == 1 ? 0 : Schedule{}.least_evidence};
  FixedPoint best = starts.first_with(first, useful);
  // Fits k groups by merging those of `finer`, or with none, from the eigenvectors.
  const auto improves = [&](int k, const Split* finer) {
    // A larger k must win by more than the error of an evidence.
    const double margin = k > 1 ? kEvidenceError * std::abs(best.evidence) + 1 : 0;
    const double needed = best.evidence + std::clamp(k - best.k(), -1, 1) * margin;
    Schedule schedule = useful;
    schedule.least_evidence = std::max(useful.least_evidence, needed);
    FixedPoint other =
        finer != nullptr ? starts.merge(*finer, k, schedule) : starts.first_with(k, schedule);
    if (other.evidence <= needed) return false;
    best = std::move(other);
    return true;
  };
  const auto step = [&] { return 1 + best.k() * best.k() / 1000; };
  const auto restarts = [&](int by) {
    const int k = std::clamp(best.k() + by, least, most);
    return k != best.k() && improves(k, nullptr);
  };
  // New groups are best found in the eigenvectors. Spare and joined ones are mended by merging, for
  // which one split serves every k up to its own. But a split of weak groups may lose them all.
  for (int reached = 1; best.k() > reached;) {
    if (restarts(step()) || (best.k() > 3 && restarts(best.k() / 2))) continue;
    reached = best.k();
    const Split finer = starts.split_for(best, std::min(reached + step(), most));
    if (has_near_duplicates(best)) improves(reached, &finer);
    std::set tried = {reached};
    const auto moves = [&](int by) {
      const int k = std::clamp(best.k() + by, least, most);
      return tried.insert(k).second && improves(k, k > 1 ? &finer : nullptr);
    };
    for (bool moved = true; moved && best.k() <= reached;) {
      moved = false;
      for (int by = step(); moves(-by); by *= 2) moved = true;
      moved = moved || moves(step()) || restarts(-step());
    }
  }
  if (best.evidence <= 0 && least == 1) return starts.one_group();
  if (best.k() > 1 && (starts.count(best.k()) > 1 || !best.converged)) {
    FixedPoint thorough = starts.best_with(best.k());
    if (thorough.evidence >= (1 - kCloseEvidence) * best.evidence) best = std::move(thorough);
  }
  best =
      without_empty(starts, std::move(best), method.known.empty() ? 0 : least, request.most_rounds);
  return best.evidence <= 0 && least == 1 ? starts.one_group() : best;
}

}  // namespace

FixedPoint best_fixed_point(const MessagePassing& method, const Request& request,
                            Monitor& monitor) {
  Starts starts(method, request, monitor);
  if (!request.groups) return with_likeliest_k(starts, method, request, request.most_groups);
  const int k = *request.groups;
  if (!method.start.empty()) return starts.refine(method.start, k, {request.most_rounds, true});
  FixedPoint found = starts.best_with(k);
  const int limit = std::min(k - 1, request.most_groups);
  if (found.evidence > 0 || limit < 2) return found;
  // Too many groups can cost more than the true ones gain. Then the spare ones stay empty.
  FixedPoint fewer = with_likeliest_k(starts, method, request, limit);
  if (fewer.evidence <= 0) return found;
  fewer.marginals.conservativeResizeLike(Block::Zero(fewer.marginals.rows(), k));
  fewer.affinities.conservativeResizeLike(Eigen::MatrixXd::Constant(k, k, std::nan("")));
  return fewer;
}

Groups as_groups(const FixedPoint& found, std::span<const std::int32_t> row_at, int n, int threads,
                 Monitor& monitor) {
  const std::ptrdiff_t k = std::max(found.k(), 1);
  Groups groups = {static_cast<int>(k),
                   large_vector<double>(n * k),
                   {found.affinities.data(), found.affinities.data() + found.affinities.size()},
                   found.evidence,
                   found.rounds,
                   found.converged};
  std::vector<std::int32_t> places(n, -1);
  for (int place = 0; place < std::ssize(row_at); ++place) {
    if (row_at[place] >= 0) places[row_at[place]] = place;
  }
  for_ranges(n, threads, monitor, [&](Eigen::Index first, Eigen::Index count) {
    for (Eigen::Index i = first; i < first + count; ++i) {
      double* out = &groups.probabilities[i * k];
      if (places[i] < 0) {
        std::fill_n(out, k, std::numeric_limits<double>::quiet_NaN());
        continue;
      }
      const float* in = &found.marginals(places[i], 0);
      const double scale = 1 / std::accumulate(in, in + k, 0.0);
      for (int r = 0; r < k; ++r) out[r] = scale * in[r];
    }
  });
  return groups;
}

}  // namespace pmle::clustering
