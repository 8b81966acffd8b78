#include "tensor/weights.hpp"

#include <cmath>

namespace pmle::tensor {
namespace {

/// Calls visit(entry, index of its set of indices) for the entries that `subsets` numbers.
template <class Visit>
class EntryWalk {
 public:
  EntryWalk(const Subsets& subsets, Monitor& monitor, const Visit& visit)
      : subsets_(subsets), monitor_(monitor), visit_(visit) {}

  void run(int d) {
    for (begin_ = 0; begin_ < subsets_.p(); begin_ += kTileWidth) {
      end_ = std::min(begin_ + kTileWidth, subsets_.p());
      descend(d, 0, SmallSet{}, 0);
    }
  }

 private:
  static constexpr int kRowsPerPoll = 4096;

  void descend(int axes, Index entry, const SmallSet& seen, int size) {
    const SetView face(seen.data(), size);
    entry *= subsets_.p();
    if (axes == 1) return visit_row(entry, face);
    SmallSet grown = seen;
    for (int v = 0; v < subsets_.p(); ++v) {
      if (std::find(face.begin(), face.end(), v) != face.end()) {
        descend(axes - 1, entry + v, seen, size);
      } else if (size < subsets_.order()) {
        std::copy(face.begin(), face.end(), grown.begin());
        insert_in_order(grown, size, v);
        descend(axes - 1, entry + v, grown, size + 1);
      }
    }
  }

  void visit_row(Index entry, SetView face) {
    if (++rows_ % kRowsPerPoll == 0) monitor_.poll();
    const Index own = subsets_.index(face);
    for (const int v : face) {
      if (begin_ <= v && v < end_) visit_(entry + v, own);
    }
    if (std::ssize(face) == subsets_.order()) return;
    subsets_.for_each_extension(face, begin_, end_,
                                [&](int v, Index index) { visit_(entry + v, index); });
  }

  const Subsets& subsets_;
  Monitor& monitor_;
  Visit visit_;
  int begin_ = 0;
  int end_ = 0;
  Index rows_ = 0;
};

}  // namespace

double Weights::total(SetView support) const {
  double sum = 0;
  subsets.for_each_within(support, [&](Index index, int) { sum += values[index]; });
  return sum;
}

Weights reduce(std::span<const double> tensor, int p, int k, int d, Monitor& monitor) {
  Weights weights(p, k, d);
  weights.height = std::pow(k, -0.5 * d);
  EntryWalk(weights.subsets, monitor, [sums = weights.values.data(), tensor](Index entry, Index i) {
    sums[i] += tensor[entry];
  }).run(d);
  return weights;
}

void expand(std::span<const double> table, int p, int k, int d, std::span<double> tensor,
            Monitor& monitor) {
  const Subsets subsets(p, std::min(k, d));
  const double height = std::pow(k, -0.5 * d);
  EntryWalk(subsets, monitor, [=](Index entry, Index index) {
    tensor[entry] = height * table[index];
  }).run(d);
}

std::vector<double> entry_shares(int k, int d) {
  std::vector<double> shares(std::min(k, d) + 1, 0.0);
  shares[0] = 1;
  // A word covers a t-set if, less its last letter, it covers that set or all of it but the letter.
  for (int length = 1; length <= d; ++length) {
    for (int t = std::min(k, d); t >= 1; --t) shares[t] = (shares[t] + shares[t - 1]) * t / k;
    shares[0] = 0;
  }
  return shares;
}

}  // namespace pmle::tensor
