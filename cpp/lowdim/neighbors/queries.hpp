// Dense queries that share each pass over a cell.
#pragma once

#include <optional>

#include "lowdim/neighbors/anchor.hpp"
#include "lowdim/neighbors/cells.hpp"
#include "lowdim/runtime/job.hpp"

namespace lowdim {

/// They are numbered from 0 in the order given.
class PackedQueries {
public:
    PackedQueries(const Pairs& pairs, std::span<const Id> queries, Coding coding);

    Index size() const { return packed_.size(); }
    Id query(Index q) const { return queries_[q]; }
    float margin(Index q) const { return packed_.margin(q); }

    /// For squared distances. If the queries lie too close together for their codes, scans start from one of them.
    void anchor_if_crowded(const Pairs& pairs);

    /// Lower bounds from every query to every one of the points.
    Dense<float> bounds_to(const PackedPoints& points) const;

    static constexpr Index tile_height = 8 * tile_rows, tile_width = 224;

protected:
    /// From one query to some consecutive places of a cell. Infinities follow up to a whole vector.
    struct Bounds {
        Range places;
        const float *lower, *item_margins;
        float query_margin;
    };

    /// Calls `visit(q, bounds)` for the picked queries, for as long as they are `open(q, next item)`.
    template <class Open, class Visit>
    void for_each_bounds(const Cell& cell, std::span<const Id> picks, Open&& open, Visit&& visit) {
        const bool anchored = anchored_ && std::ssize(picks) >= fewest_anchored;
        const PackedRows& packed = anchored ? anchored_->queries() : packed_;
        PackedPoints repacked;
        for (Range part : Blocks(std::ssize(cell.items), tile_width)) {
            checkpoint();
            const auto is_open = [&](Id q) { return open(q, cell.items[part.begin]); };
            if (std::ranges::none_of(picks, is_open)) break;
            if (anchored) repacked = anchored_->pack(items_, std::span(cell.items).subspan(part.begin, part.size()));
            const PackedPoints& points = anchored ? repacked : cell.points;
            const Range columns = anchored ? Range{0, part.size()} : part;
            for (Range block : Blocks(std::ssize(picks), tile_height)) {
                if (std::ranges::none_of(picks.subspan(block.begin, block.size()), is_open)) continue;
                packed.bound(block.size(), &picks[block.begin], points, columns, bounds_);
                for (Index r = 0; r < block.size(); ++r) {
                    if (const Id q = picks[block.begin + r]; is_open(q))
                        visit(q, Bounds{part, bounds_[r], points.margins() + columns.begin, packed.margin(q)});
                }
            }
        }
    }

    const Rows& items_;
    std::span<const Id> queries_;
    PackedRows packed_;

private:
    /// Fewer queries measure an item sooner than it is packed again.
    static constexpr Index fewest_anchored = 16;

    std::optional<Anchored> anchored_;
    Dense<float> bounds_;
};

}  // namespace lowdim
