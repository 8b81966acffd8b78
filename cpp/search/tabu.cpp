#include <algorithm>
#include <cmath>
#include <utility>

#include "search/dynamics.hpp"

namespace pmle::search {
namespace {

constexpr float kBarred = -1e38F;
/// A support this small is quicker to rebuild around a new site than to reshape.
constexpr int kTinySupport = 8;

/// Tabu search on the support. Each step adds the best site or drops the worst, even at a loss,
/// and a site that has just moved must wait before it moves again.
class TabuSearch {
 public:
  TabuSearch(const SiteScales& scales, std::span<const double> values, Random& random)
      : hamiltonian_(scales.hamiltonian),
        random_(random),
        size_(hamiltonian_.terms.windows[kCount]),
        fields_(scales),
        bars_(scales.field.size()) {
    std::ranges::copy_if(values, std::back_inserter(values_), [](double x) { return x != 0; });
    std::fill(bars_.begin() + hamiltonian_.n, bars_.end(), kBarred);
  }

  std::vector<double> run(Schedule& schedule) {
    // Even the shortest run must have time to fill its support.
    while (schedule.advance() || std::ssize(support_) < size_.low) {
      ++clock_;
      std::erase_if(waiting_, [&](const Entry& entry) {
        if (entry.free_at <= clock_) bars_[entry.site] = 0;
        return entry.free_at <= clock_;
      });
      step();
      const double count = totals_[kCount];
      if (value_ > best_value_ && count >= size_.low && count <= size_.high) {
        best_value_ = value_;
        best_ = support_;
      }
    }
    std::vector<double> x(hamiltonian_.n);
    for (const Entry& entry : best_) x[entry.site] = entry.value;
    return x;
  }

 private:
  struct Entry {
    int site = -1;
    double value = 0;
    std::int64_t free_at = 0;  // when it may next move
  };
  struct Offer {
    Entry entry;
    double gain = Range().low;
  };

  void step() {
    const double count = totals_[kCount];
    const bool must_drop = count >= size_.high;
    const bool may_drop = must_drop || count > size_.low;
    // At the limit a drop comes first, so that the next addition is the best completion.
    Offer add = must_drop ? Offer() : best_addition();
    const Offer drop = may_drop ? best_removal(must_drop) : Offer();
    if (drop.gain > add.gain) {
      std::erase_if(support_, [&](const Entry& entry) { return entry.site == drop.entry.site; });
      waiting_.push_back({drop.entry.site, 0, clock_ + 5 + random_.below(20)});
      move(drop.entry.site, drop.entry.value, 0);
    } else if (add.entry.site >= 0) {
      std::int64_t stay = 2 + random_.below(2 + count / 2);
      // Now and then a random site is held in for long enough to gather a support of its own.
      const int guest = random_.below(hamiltonian_.n);
      if (random_.below(3 * (count + 2)) == 0 && bars_[guest] == 0) {
        if (count <= kTinySupport && random_.below(2) == 0) clear_support();
        add.entry.site = guest;
        stay = 2 * (count + 1);
      }
      support_.push_back({add.entry.site, add.entry.value, clock_ + stay});
      bars_[add.entry.site] = kBarred;
      move(add.entry.site, 0, add.entry.value);
    }
  }

  void clear_support() {
    for (const Entry& entry : std::exchange(support_, {})) {
      bars_[entry.site] = 0;
      move(entry.site, entry.value, 0);
    }
  }

  [[nodiscard]] double gain(int i, double from, double to) const {
    const Totals step = totals_change(from, to, 0);
    return step[kSum] * fields_.linear[i] + step[kNorm] * fields_.quadratic[i] +
           (hamiltonian_.space.cost(i, from) - hamiltonian_.space.cost(i, to)) +
           hamiltonian_.terms.gain(totals_, step, step[kNorm] * (to * to + from * from));
  }

  Offer best_addition() {
    constexpr int kSiteMask = FastField::kBlock - 1;
    Offer best;
    for (int first = 0; first < std::ssize(bars_); first += FastField::kBlock) {
      const int count = std::min(FastField::kBlock, static_cast<int>(bars_.size()) - first);
      const float* linear = fields_.linear.read(first, count);
      const float* quadratic = fields_.quadratic.read(first, count);
      const float* bars = &bars_[first];
      for (const double value : values_) {
        const auto x = static_cast<float>(value);
        // A score keeps its leading bits and takes the site as its last, so one maximum finds both.
        // The maxima of a line's lanes are independent, so none waits for another.
        std::array<int, kLine> tops;
        tops.fill(std::numeric_limits<int>::min());
        for (int line = 0; line < count; line += kLine) {
#pragma omp simd
          for (int lane = 0; lane < kLine; ++lane) {
            const std::ptrdiff_t j = std::ptrdiff_t{line} + lane;
            const int bits = std::bit_cast<int>(x * (linear[j] + x * quadratic[j]) + bars[j]);
            const int key = ((bits ^ (bits >> 31 & 0x7fffffff)) & ~kSiteMask) | line | lane;
            tops[lane] = tops[lane] > key ? tops[lane] : key;
          }
        }
        int top = tops[0];
        for (const int key : tops) top = std::max(top, key);
        const int site = first + (top & kSiteMask);
        if (bars_[site] == 0 && gain(site, 0, value) > best.gain)
          best = {{site, value}, gain(site, 0, value)};
      }
    }
    return best;
  }

  [[nodiscard]] Offer best_removal(bool forced) const {
    Offer best;
    // Sites of one value have the same gain from the totals, so their own terms rank them.
    for (const double value : values_) {
      const auto x = static_cast<float>(value);
      float most = 2 * kBarred;
      const Entry* worst = nullptr;
      for (const Entry& entry : support_) {
        const float own = -x * (fields_.linear[entry.site] + x * fields_.quadratic[entry.site]);
        const float worth = own + kBarred * static_cast<float>(entry.free_at > clock_);
        if (worth > most && entry.value == value) {
          most = worth;
          worst = &entry;
        }
      }
      if (worst == nullptr) continue;
      const bool held = worst->free_at > clock_;
      const double worth = gain(worst->site, value, 0) + (held ? kBarred : 0);
      if (worth > best.gain && (forced || !held)) best = {*worst, worth};
    }
    return best;
  }

  void move(int i, double from, double to) {
    const Totals step = totals_change(from, to, 0);
    value_ += gain(i, from, to);
    totals_ = totals_ + step;
    const Change change = {i, static_cast<float>(step[kSum])};
    fields_.linear.move({&change, 1});
    if (!hamiltonian_.quartics) return;
    const Change square = {i, static_cast<float>(fields_.square_weight * step[kNorm])};
    fields_.quadratic.move({&square, 1});
  }

  const Hamiltonian& hamiltonian_;
  Random& random_;
  Range size_;
  Fields fields_;
  Aligned<float> bars_;         // kBarred where a site may not be added
  std::vector<double> values_;  // without zero
  std::vector<Entry> support_, waiting_, best_;
  Totals totals_ = {};
  double value_ = 0;
  double best_value_ = size_.low > 0 ? Range().low : 0;
  std::int64_t clock_ = 0;
};

}  // namespace

std::vector<double> tabu_search(const SiteScales& scales, std::span<const double> values,
                                Schedule& schedule, Random& random) {
  return TabuSearch(scales, values, random).run(schedule);
}

}  // namespace pmle::search
