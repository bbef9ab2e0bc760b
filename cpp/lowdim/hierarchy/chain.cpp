#include "lowdim/hierarchy/chain.hpp"

#include "lowdim/distance/pairwise.hpp"
#include "lowdim/kernels/rounding.hpp"
#include "lowdim/kernels/simd.hpp"
#include "lowdim/runtime/job.hpp"

namespace lowdim {
namespace {

/// The distances between the clusters that are left. Each is known by its lowest row.
class ClusterDistances {
public:
    explicit ClusterDistances(const Pairs& pairs)
        : rows_(pairs.items().size()), cells_(rows_ * (rows_ - 1) / 2), left_(consecutive({0, rows_})) {
        condensed_distances(pairs, cells_.data());
    }

    const std::vector<Id>& left() const { return left_; }
    void remove(Id cluster) { left_.erase(std::ranges::lower_bound(left_, cluster)); }
    double& operator()(Index one, Index other) {
        const Index low = std::min(one, other), high = std::max(one, other);
        return cells_[low * (2 * rows_ - low - 3) / 2 + high - 1];
    }

    /// Calls `visit(other)` for all but the given clusters. Their cells above the diagonal are each in a line of its
    /// own.
    template <class Visit>
    void for_each_other(Id first, Id second, Visit&& visit) {
        constexpr Index ahead = 24;
        for (Index place = 0; place < std::ssize(left_); ++place) {
            if (place + ahead < std::ssize(left_)) {
                const Id coming = left_[place + ahead];
                if (coming < first) simd::prefetch_line(&(*this)(coming, first));
                if (coming < second && second != first) simd::prefetch_line(&(*this)(coming, second));
            }
            if (left_[place] != first && left_[place] != second) visit(left_[place]);
        }
    }

private:
    Index rows_;
    Buffer<double> cells_;
    std::vector<Id> left_;
};

/// Lance and Williams's distance from a cluster of c rows to the union of two that have a and b.
double to_union(Linkage linkage, double a, double b, double c, double to_first, double to_second, double between) {
    const double farther = std::max(to_first, to_second);
    if (linkage == Linkage::complete || farther == 0) return farther;
    if (linkage == Linkage::average) return to_first + (to_second - to_first) * (b / (a + b));
    const auto square = [&](double distance) { return distance / farther * (distance / farther); };
    return farther *
           std::sqrt(((a + c) * square(to_first) + (b + c) * square(to_second) - c * square(between)) / (a + b + c));
}

}  // namespace

std::vector<Link> link_by_chains(const Pairs& pairs, Linkage linkage) {
    const Index rows = pairs.items().size();
    ClusterDistances distances(pairs);
    std::vector<double> sizes(rows, 1);
    std::vector<Link> links;
    for (std::vector<Id> chain; distances.left().size() > 1;) {
        checkpoint();
        report_progress("Merging", std::ssize(links), rows);
        if (chain.empty()) chain.push_back(distances.left()[0]);
        // A tie goes to the cluster before, which ends the chain, and else to the lowest.
        const Id tip = chain.back(), before = chain.size() > 1 ? chain.end()[-2] : -1;
        Id nearest = before >= 0 ? before : distances.left()[distances.left()[0] == tip];
        double height = distances(tip, nearest);
        distances.for_each_other(tip, tip, [&](Id other) {
            if (distances(tip, other) < height) height = distances(tip, other), nearest = other;
        });
        if (nearest != before) {
            chain.push_back(nearest);
            continue;
        }
        chain.resize(chain.size() - 2);
        const auto [_, kept, gone] = links.emplace_back(Link::between(tip, nearest, height));
        distances.for_each_other(kept, gone, [&, kept = kept, gone = gone](Id other) {
            double& cell = distances(kept, other);
            // No union is nearer than both of its parts. Rounding must not make it so, or a chain could cross itself.
            cell = std::max(
                to_union(linkage, sizes[kept], sizes[gone], sizes[other], cell, distances(gone, other), height),
                std::min(cell, distances(gone, other)));
        });
        sizes[kept] += sizes[gone];
        distances.remove(gone);
    }
    return links;
}

}  // namespace lowdim
