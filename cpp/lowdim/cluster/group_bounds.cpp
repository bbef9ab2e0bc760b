#include "lowdim/cluster/group_bounds.hpp"

namespace lowdim {
namespace {

// Benchmarks: kmeans-1024, kmeans-4096.
constexpr Index fewest_grouped_centres = 512, narrowest_group = 32;

/// The bounds take at most half as many cells as the rows.
Index group_width(const Points& centres) {
    return round_up(divide_up(2 * centres.size(), centres.dimension()), narrowest_group);
}

/// Orders the centres so that each run of `width` lies together, by halving them across their longest direction.
void order_by_halving(const Points& centres, std::span<Id> members, Index width) {
    const Index size = std::ssize(members), dimension = centres.dimension();
    if (size <= width) return;
    checkpoint();
    const Index half = round_up(size / 2, width);
    std::vector<std::pair<double, Id>> along(size);
    for (int pass = 0; pass < 4; ++pass) {
        // The line between the means of the two sides turns towards that direction.
        std::vector<double> direction(dimension);
        for (Index place = 0; place < size; ++place) {
            const double share = 1 / static_cast<double>(place < half ? -half : size - half);
            for (Index j = 0; j < dimension; ++j) direction[j] += share * centres.coordinates[members[place]][j];
        }
        for (Index place = 0; place < size; ++place) {
            const double position = simd::dot(direction.data(), centres.coordinates[members[place]], dimension);
            along[place] = {std::isnan(position) ? 0 : position, members[place]};
        }
        std::ranges::sort(along);
        std::ranges::transform(along, members.begin(), &std::pair<double, Id>::second);
    }
    order_by_halving(centres, members.first(half), width);
    order_by_halving(centres, members.subspan(half), width);
}

}  // namespace

bool GroupBounds::suits(const Rows& rows, Index centres) {
    return !rows.sparse() && rows.dimension() > short_row && centres >= fewest_grouped_centres;
}

GroupBounds::GroupBounds(const Rows& rows, const Points& centres)
    : rows_(rows),
      centres_(centres),
      groups_(centres.size(), group_width(centres)),
      order_(consecutive({0, centres.size()})),
      places_(centres.size()),
      drift_(groups_.count()),
      drift_above_(groups_.count()),
      spent_at_(rows.size(), groups_.count()) {
    order_by_halving(centres, order_, groups_[0].size());
    for (Id place = 0; place < centres.size(); ++place) places_[order_[place]] = place;
}

void GroupBounds::add_drift(std::span<const double> shifts) {
    for (Range group : groups_) {
        double largest = 0;
        for (Index place = group.begin; place < group.end; ++place) largest = std::max(largest, shifts[order_[place]]);
        const Index number = groups_.number_of(group);
        drift_above_[number] = rounded_up(drift_[number] += largest);
    }
}

void GroupBounds::pack_centres(Coding coding) {
    const Index dimension = centres_.dimension();
    if (!std::holds_alternative<Int8Coding>(coding)) row_bytes_ = {};
    else if (row_bytes_.size() == 0) row_bytes_ = PackedRows(rows_, consecutive({0, rows_.size()}), coding);
    packed_ = PackedPoints(centres_.size(), dimension, coding, dimension);
    parallel_for(groups_, [&](Range group) {
        Buffer<float> cells(dimension);
        for (Index place = group.begin; place < group.end; ++place) {
            std::copy_n(centres_.coordinates[order_[place]], dimension, cells.data());
            packed_.set(place, cells.data(), static_cast<float>(centres_.squared_norms[order_[place]]));
        }
    });
}

/// The search of a few hundred rows.
class GroupBounds::Batch {
public:
    Batch(GroupBounds& bounds, std::span<const Id> rows, const Id* labels)
        : all_(bounds), picks_(bounds.groups_.count(), std::ssize(rows), Unset{}), counts_(picks_.rows()) {
        for (Index place = 0; place < std::ssize(rows); ++place) {
            const Id row = rows[place], own = labels ? labels[row] : -1;
            const double distance =
                labels ? all_.centres_.squared_distance(own, all_.rows_, RowAndNext::at(rows, place)) : infinity;
            searches_.push_back({row, own, own, distance, distance, rounded_up(distance)});
            const float radius = std::sqrt(searches_.back().limit) * (1 + 1e-6f);
            bool is_open = false;
            for (Index group = 0; group < std::ssize(counts_); ++group) {
                const bool is_near = !(all_.bound(row, group) > radius);
                picks_[group][counts_[group]] = static_cast<Id>(open_rows_.size());
                counts_[group] += is_near, is_open |= is_near;
            }
            if (is_open) open_rows_.push_back(row), open_places_.push_back(static_cast<Id>(place));
        }
    }

    /// Renews the bounds that left a group open, and notes the centres that could be nearer.
    void scan_groups() {
        constexpr Index height = 8 * tile_rows;
        const bool is_kept = all_.row_bytes_.size() > 0;
        const PackedRows made(all_.rows_, std::span(open_rows_).first(is_kept ? 0 : open_rows_.size()),
                              all_.packed_.coding());
        const PackedRows& packed = is_kept ? all_.row_bytes_ : made;
        Dense<float> tile(height, all_.groups_[0].size(), Unset{});
        for (Index group = 0; group < std::ssize(counts_); ++group) {
            checkpoint();
            for (Range block : Blocks(counts_[group], height)) {
                const Id* picks = &picks_[group][block.begin];
                Id codes[height];
                for (Index r = 0; r < block.size(); ++r) codes[r] = is_kept ? open_rows_[picks[r]] : picks[r];
                packed.bound(block.size(), codes, all_.packed_, all_.groups_[group], tile);
                // All the bounds come first, so that no branch waits for one of them.
                Index near[height], count = 0;
                for (Index r = 0; r < block.size(); ++r) {
                    const Search& search = searches_[open_places_[picks[r]]];
                    near[count] = r, count += !(renew_bound(search, group, tile[r]) > search.limit);
                }
                for (Index r : std::span(near, count))
                    note_contenders(open_places_[picks[r]], group, tile[r], packed.margin(codes[r]));
            }
        }
    }

    void settle(Nearest* nearest) {
        for (const auto [place, centre, lower] : contenders_) {
            Search& search = searches_[place];
            if (lower > search.limit) continue;
            const double distance = all_.centres_.squared_distance(centre, all_.rows_, search.row);
            if (search.winner < 0 || std::pair{distance, centre} < std::pair{search.best, search.winner})
                search.best = distance, search.winner = centre;
            search.limit = std::min(search.limit, rounded_up(distance));
        }
        for (const Search& search : searches_) {
            if (search.own >= 0 && search.winner != search.own) {
                // The centre that the row leaves is now one of the others.
                const Index group = all_.places_[search.own] / all_.groups_[0].size();
                float& spent_at = all_.spent_at_[search.row][group];
                spent_at = std::min(spent_at, all_.spent_at(std::max(rounded_down(search.to_own), 0.0f), group));
            }
            float others = float_infinity;
            for (Index group = 0; group < std::ssize(counts_); ++group)
                others = std::min(others, all_.bound(search.row, group));
            *nearest++ = {search.winner, rounded_up(search.best), others > 0 ? others * others * (1 - 1e-6f) : 0};
        }
    }

private:
    struct Search {
        Id row, own, winner;
        double to_own, best;
        float limit;  ///< At least the squared distance to the nearest centre.
    };
    struct Contender {
        Id place, centre;
        float lower;
    };

    /// Returns the smallest of the lower bounds to the group's centres, without the row's own.
    float renew_bound(const Search& search, Index group, const float* lower) {
        const Range columns = all_.groups_[group];
        const Id own = search.own >= 0 ? all_.places_[search.own] - static_cast<Id>(columns.begin) : -1;
        simd::Floats smallest = simd::broadcast(float_infinity);
        for (Id first = 0; first < columns.size(); first += simd::lanes<float>)
            smallest = simd::lane_numbers() == own - first ? smallest : simd::min(smallest, simd::load(lower + first));
        const float least = simd::smallest(simd::max(smallest, simd::Floats{}));
        all_.spent_at_[search.row][group] = all_.spent_at(least, group);
        return least;
    }

    void note_contenders(Id place, Index group, const float* lower, float margin) {
        Search& search = searches_[place];
        const Range columns = all_.groups_[group];
        for_each_within(lower, columns.size(), search.limit, [&](Id column) {
            if (all_.order_[columns.begin + column] == search.own) return;
            contenders_.push_back({place, all_.order_[columns.begin + column], lower[column]});
            search.limit =
                std::min(search.limit, lower[column] + 2 * (margin + all_.packed_.margins()[columns.begin + column]));
        });
    }

    GroupBounds& all_;
    std::vector<Search> searches_;
    std::vector<Id> open_rows_, open_places_;
    Dense<Id> picks_;  ///< For each group, places among the open rows.
    std::vector<Id> counts_;
    std::vector<Contender> contenders_;
};

void GroupBounds::find_nearest(std::span<const Id> rows, const Id* labels, Nearest* nearest) {
    for (Range block : Blocks(std::ssize(rows), batch_rows)) {
        Batch batch(*this, rows.subspan(block.begin, block.size()), labels);
        batch.scan_groups();
        batch.settle(nearest + block.begin);
    }
}

}  // namespace lowdim
