#include "lowdim/neighbors/postings.hpp"

#include "lowdim/neighbors/shortlist.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Calls `visit(column, value)` for a row's stored cells, in working coordinates.
template <class Visit>
void for_each_stored(const Rows& rows, Index row, Visit&& visit) {
    const Range cells = rows.storage().cells(row);
    const double stretch = rows.factor()[0] * rows.row_factor(row);
    rows.storage().visit([&](const auto* values) {
        for (Index cell = cells.begin; cell < cells.end; ++cell)
            visit(rows.storage().indices[cell], values[cell] * stretch);
    });
}

float clamped(double value) { return static_cast<float>(std::clamp(value, -1e15, 1e15)); }

void keep_nearest(std::vector<Neighbor>& candidates, Index count) {
    if (std::ssize(candidates) <= count) return;
    std::ranges::nth_element(candidates, candidates.begin() + count - 1, std::less{});
    candidates.resize(count);
}

}  // namespace

Postings::Postings(const Rows& items, Keys keys)
    : starts_(items.dimension() + 2),
      postings_(items.storage().stored_cells()),
      mean_squares_(items.dimension()),
      totals_(items.size()),
      by_total_(consecutive({0, items.size()})) {
    for (Index cell = 0; cell < std::ssize(postings_); ++cell) ++starts_[items.storage().indices[cell] + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (Id item = 0; item < items.size(); ++item) {
        if (item % 1024 == 0) checkpoint();
        for_each_stored(items, item,
                        [&](Id column, double value) { postings_[starts_[column + 1]++] = {item, clamped(value)}; });
        // Unit rows tie, and must not be told apart by their rounding.
        if (keys != Keys::products && items.row_factor(item) == 1) totals_[item] = items.squared_norm(item);
        else if (keys != Keys::products) totals_[item] = 1;
    }
    std::ranges::stable_sort(by_total_, {}, [&](Id item) { return totals_[item]; });
    exact_cost_ = static_cast<double>(items.size()) + parallel_sum(Blocks(items.dimension(), 64), [&](Range columns) {
                      double pairs = 0;
                      for (Id column = static_cast<Id>(columns.begin); column < columns.end; ++column) {
                          checkpoint();
                          const std::span list(postings_.data() + of(column).begin, of(column).size());
                          std::ranges::stable_sort(list, {}, [](Posting posting) { return -std::abs(posting.value); });
                          const double length = static_cast<double>(list.size());
                          double squares = 0;
                          for (Posting posting : list) squares += posting.value * posting.value;
                          mean_squares_[column] = static_cast<float>(squares / std::max(length, 1.0));
                          pairs += length * length;
                      }
                      return pairs / static_cast<double>(items.size());
                  });
}

/// One thread's room for queries, one after another.
class Postings::Reader {
public:
    Reader(const Postings& postings, const Pairs& pairs)
        : index_(postings), pairs_(pairs), sums_(pairs.items().size()), query_(pairs.items().dimension()) {}

    void search(Index query, Id self, Index budget, Index finalists, NeighborLists out) {
        choose_lists(query, budget);
        add_up_lists();
        collect(self, finalists);
        for (Id item : std::span(index_.by_total_).first(std::min(out.count() + 1, std::ssize(sums_)))) {
            if (item != self && std::ranges::count(candidates_, item, &Neighbor::item) == 0)
                candidates_.push_back({0, item});
        }
        complete_keys(query);
        keep_nearest(candidates_, out.count());
        write_nearest(pairs_, query, candidates_, out);
    }

private:
    struct List {
        double promise;  ///< The mean square of its products.
        Range postings;
        float value;
    };

    void choose_lists(Index query, Index budget) {
        lists_.clear();
        for_each_stored(pairs_.queries(), query, [&](Id column, double value) {
            const float cell = clamped(value);
            lists_.push_back({double{cell} * cell * index_.mean_squares_[column], index_.of(column), cell});
        });
        std::ranges::sort(lists_, {}, [](const List& list) { return std::pair{-list.promise, list.postings.begin}; });
        for (List& list : lists_) {
            list.postings.end = std::min(list.postings.end, list.postings.begin + budget);
            budget -= list.postings.size();
        }
    }

    void add_up_lists() {
        for (const List& list : lists_) {
            for (Posting posting : postings_of(list)) sums_[posting.item] += list.value * posting.value;
        }
    }

    /// Keeps the items with the smallest partial keys, and leaves the sums at zero.
    void collect(Id self, Index count) {
        candidates_.clear();
        if (self >= 0) sums_[self] = 0;
        double limit = infinity;
        for (const List& list : lists_) {
            for (Posting posting : postings_of(list)) {
                const float sum = std::exchange(sums_[posting.item], 0.0f);
                const double key = index_.totals_[posting.item] - 2 * sum;
                if (!((key <= limit) & (sum != 0))) continue;
                candidates_.push_back({key, posting.item});
                if (std::ssize(candidates_) < 2 * count) continue;
                keep_nearest(candidates_, count);
                limit = candidates_.back().key;
            }
        }
        keep_nearest(candidates_, count);
    }

    void complete_keys(Index query) {
        for_each_stored(pairs_.queries(), query, [&](Id column, double value) { query_[column] = value; });
        const Storage& items = pairs_.items().storage();
        for (Index place = 0; place < std::ssize(candidates_); ++place) {
            const Id coming = candidates_[std::min(place + 2, std::ssize(candidates_) - 1)].item,
                     item = candidates_[place].item;
            pairs_.items().prefetch(coming), simd::prefetch<64>(items.indices + items.offsets[coming]);
            double product = 0;
            for_each_stored(pairs_.items(), item, [&](Id column, double value) { product += query_[column] * value; });
            const double key = index_.totals_[item] - 2 * product;
            candidates_[place].key = std::isnan(key) ? infinity : key;
        }
        for_each_stored(pairs_.queries(), query, [&](Id column, double) { query_[column] = 0; });
    }

    std::span<const Posting> postings_of(const List& list) const {
        return std::span(index_.postings_).subspan(list.postings.begin, list.postings.size());
    }

    const Postings& index_;
    const Pairs& pairs_;
    std::vector<float> sums_;    ///< By item.
    std::vector<double> query_;  ///< By column.
    std::vector<List> lists_;
    std::vector<Neighbor> candidates_;
};

void Postings::search(const Pairs& pairs, Selves selves, double effort, NeighborLists out) const {
    const double usual_cells = static_cast<double>(pairs.items().row_cost());
    const Index queries = pairs.queries().size();
    parallel_for(Blocks(queries, std::clamp<Index>(queries / 16, 16, 1024)), [&](Range block) {
        report_progress("Neighbours", block.begin, queries);
        Reader reader(*this, pairs);
        for (Index query = block.begin; query < block.end; ++query) {
            checkpoint();
            // A long query has more lists to read. Comparing its finalists reads as many cells as the budget again.
            const double cells = static_cast<double>(pairs.queries().storage().cells(query).size());
            const double budget = effort * exact_cost_ * std::max(cells / usual_cells, 1.0);
            const Index finalists = 2 * out.count() + static_cast<Index>(budget / usual_cells);
            reader.search(query, selves[query], static_cast<Index>(budget) + 1, finalists, out);
        }
    });
}

}  // namespace lowdim
