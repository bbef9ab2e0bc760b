#include "lowdim/hierarchy/ward.hpp"

#include "lowdim/distance/packed.hpp"
#include "lowdim/runtime/parallel.hpp"

// Merging clusters of a and b rows raises the sum of squares by |centre - centre|^2 / (1 / a + 1 / b). A union is never
// nearer to a third cluster than both of its parts. So two clusters that are each other's nearest can merge at once,
// wherever they are, and a cluster keeps its nearest until that one merges. This advances all the nearest-neighbour
// chains together, and each round is a batch of searches.

namespace lowdim {
namespace {

/// Where many clusters share one nearest, each merge sends them all searching again. So a round searches for at most so
/// many for each of the last round's merges. Benchmark: ward.
constexpr Index searches_per_merge = 8, fewest_searches = 48;
constexpr Index clusters_in_tile = 8 * tile_rows, centres_in_tile = 512;

class Ward {
public:
    explicit Ward(const Rows& rows) : dimension_(rows.dimension()), coding_(coding_for(dimension_)) {
        centres_ = rows.gather(consecutive({0, rows.size()}));
        for (Id row = 0; row < rows.size(); ++row) clusters_.push_back({.row = row});
        merge_copies();
        close_up();
    }

    std::vector<Link> run(Index rows) && {
        for (Index budget = rows; std::ssize(links_) + 1 < rows;) {
            report_progress("Merging", std::ssize(links_), rows);
            search(most_urgent(budget));
            const Index before = std::ssize(links_);
            merge_mutual_pairs();
            budget = std::max(searches_per_merge * (std::ssize(links_) - before), fewest_searches);
            if (4 * (rows - std::ssize(links_)) <= 3 * size()) close_up();
        }
        return std::move(links_);
    }

private:
    static constexpr Id unknown = -1;
    struct Cluster {
        Id row;  ///< Its lowest. Clusters are in this order.
        Id nearest = unknown;
        double size = 1;  ///< Zero once it has merged into another.
        double cost = 0;  ///< Of merging with the nearest. While that is unknown, a lower bound.
    };

    Index size() const { return std::ssize(clusters_); }
    double cost_of(Id one, Id other) const {
        return simd::squared_distance(centres_[one], centres_[other], dimension_) /
               (1 / clusters_[one].size + 1 / clusters_[other].size);
    }
    void record(Id kept, Id gone, double cost) {
        links_.push_back({2 * cost, clusters_[kept].row, clusters_[gone].row});
        clusters_[kept].size += std::exchange(clusters_[gone].size, 0);
        clusters_[kept].nearest = clusters_[gone].nearest = unknown;
    }

    /// Copies tie with each other, and every tie is measured.
    void merge_copies() {
        std::vector<Id> order = consecutive({0, size()});
        const auto cells = [&](Id row) { return std::span(centres_[row], dimension_); };
        std::ranges::stable_sort(
            order, [&](Id one, Id other) { return std::ranges::lexicographical_compare(cells(one), cells(other)); });
        for (Id first = order[0]; Id row : std::span(order).subspan(1)) {
            if (std::ranges::equal(cells(first), cells(row))) record(first, row, 0);
            else first = row;
        }
    }

    /// Drops the clusters that have merged, and packs the others again.
    void close_up() {
        std::vector<Id> places(size());
        Id count = 0;
        for (Id old = 0; old < size(); ++old) {
            if (clusters_[old].size == 0) continue;
            if (old > count) std::copy_n(centres_[old], dimension_, centres_[count]);
            clusters_[places[old] = count++] = clusters_[old];
        }
        clusters_.resize(count);
        points_ = PackedPoints(count, dimension_, coding_, dimension_);
        inverse_sizes_.assign(round_up(count, simd::lanes<float>), -float_infinity);
        Buffer<float> cells(dimension_);
        for (Id cluster = 0; cluster < count; ++cluster) {
            if (Id& nearest = clusters_[cluster].nearest; nearest != unknown) nearest = places[nearest];
            pack(cluster, cells.data());
        }
    }

    void pack(Id cluster, float* scratch) {
        std::copy_n(centres_[cluster], dimension_, scratch);
        points_.set(cluster, scratch, simd::squared_norm(scratch, dimension_));
        inverse_sizes_[cluster] = static_cast<float>(1 / clusters_[cluster].size);
    }

    /// Of the clusters whose nearest is unknown, those that may merge at the lowest cost.
    std::vector<Id> most_urgent(Index budget) const {
        std::vector<Id> found;
        for (Id cluster = 0; cluster < size(); ++cluster) {
            if (clusters_[cluster].size > 0 && clusters_[cluster].nearest == unknown) found.push_back(cluster);
        }
        if (std::ssize(found) > budget) {
            std::ranges::partial_sort(found, found.begin() + budget, {},
                                      [&](Id cluster) { return std::pair{clusters_[cluster].cost, cluster}; });
            found.resize(budget);
        }
        return found;
    }

    /// Ties go to the lower cluster.
    void offer(Id cluster, Id other, double cost) {
        Cluster& own = clusters_[cluster];
        if (std::pair{cost, other} < std::pair{own.cost, own.nearest}) own.cost = cost, own.nearest = other;
    }

    void search(std::span<const Id> queries) {
        const Index height = std::min(divide_up(std::ssize(queries), available_threads()), clusters_in_tile);
        parallel_for(Blocks(std::ssize(queries), height),
                     [&](Range block) { search_block(queries.subspan(block.begin, block.size())); });
        // A union may tie with a cluster's nearest, which was found earlier. Pointers could then run in a circle.
        for (Id query : queries) {
            const Cluster& own = clusters_[query];
            if (clusters_[own.nearest].nearest != unknown) offer(own.nearest, query, own.cost);
        }
    }

    void search_block(std::span<const Id> queries) {
        const Index count = std::ssize(queries);
        Dense<float> cells(count, dimension_, Unset{}), bounds(count, centres_in_tile, Unset{});
        for (Index q = 0; q < count; ++q) {
            std::copy_n(centres_[queries[q]], dimension_, cells[q]);
            clusters_[queries[q]].cost = infinity, clusters_[queries[q]].nearest = std::numeric_limits<Id>::max();
        }
        PackedRows packed(count, dimension_, coding_);
        packed.set(0, cells.view());
        for (Range part : Blocks(size(), centres_in_tile)) {
            packed.bound(count, nullptr, points_, part, bounds);
            for (Index q = 0; q < count; ++q) {
                const Id query = queries[q];
                const float own = inverse_sizes_[query];
                float limit = rounded_up(clusters_[query].cost);
                for (Index first = 0; first < part.size(); first += simd::lanes<float>) {
                    // Those that have merged have an inverse size of minus infinity.
                    const simd::Floats allowed = limit * (own + simd::load(&inverse_sizes_[part.begin + first]));
                    simd::for_each_bit(simd::bits(simd::load(bounds[q] + first) <= allowed), [&](int lane) {
                        const Id other = static_cast<Id>(part.begin + first + lane);
                        if (other != query) offer(query, other, cost_of(query, other));
                        limit = rounded_up(clusters_[query].cost);
                    });
                }
            }
        }
    }

    void merge_mutual_pairs() {
        Buffer<float> cells(dimension_);
        std::vector<char> has_merged(size());
        for (Id kept = 0; kept < size(); ++kept) {
            const Id gone = clusters_[kept].nearest;
            if (gone < kept || clusters_[gone].nearest != kept) continue;
            const double share = clusters_[gone].size / (clusters_[kept].size + clusters_[gone].size);
            for (Index j = 0; j < dimension_; ++j) centres_[kept][j] += share * (centres_[gone][j] - centres_[kept][j]);
            record(kept, gone, clusters_[kept].cost);
            pack(kept, cells.data());
            inverse_sizes_[gone] = -float_infinity;
            has_merged[kept] = has_merged[gone] = true;
        }
        for (Cluster& cluster : clusters_) {
            if (cluster.nearest != unknown && has_merged[cluster.nearest]) cluster.nearest = unknown;
        }
    }

    Index dimension_;
    Coding coding_;
    Dense<double> centres_;
    std::vector<Cluster> clusters_;
    PackedPoints points_;
    Buffer<float> inverse_sizes_;
    std::vector<Link> links_;
};

}  // namespace

std::vector<Link> ward_links(const Rows& rows) { return Ward(rows).run(rows.size()); }

}  // namespace lowdim
