#include "lowdim/neighbors/join.hpp"

namespace lowdim {
namespace {

constexpr Index lanes = simd::lanes<float>;
/// A word has a bit for each row of a strip.
constexpr Index strip_height = 32;
/// Locking a list costs more than an offer does, so offers wait until they are this many. Benchmark: knn-million.
constexpr Index offers_per_visit = 12;

}  // namespace

Joiner::Joiner(const PackedRows& codes, Index dimension, Coding coding, CandidateLists& lists, Index capacity)
    : codes_(codes),
      lists_(lists),
      members_(capacity),
      points_(capacity, dimension, coding, dimension, Holds::estimates),
      estimates_(strip_height, capacity, Unset{}),
      limits_(round_up(capacity, lanes), 0.0f),
      waiting_(capacity, strip_height + offers_per_visit + CandidateLists::offers_at_once, Unset{}),
      counts_(capacity) {
    // A tile also sums the lanes beyond the insiders, and only the sums of true codes are sure not to overflow.
    points_.set(codes, members_);
}

Index Joiner::join(std::span<const Id> insiders, std::span<const Id> outsiders, bool within) {
    const Index size = std::ssize(insiders);
    if (size == 0) return 0;
    const auto strip_from = [](std::span<const Id> rows, Index first) {
        return rows.subspan(first, std::min(strip_height, std::ssize(rows) - first));
    };
    prefetch(strip_from(insiders, 0)), prefetch(strip_from(outsiders, 0));
    points_.set(codes_, insiders_ = insiders);
    for (Index place = 0; place < size; ++place) limits_[place] = lists_.limit(insiders[place]);

    for (Range block : Blocks(within ? size : 0, strip_height)) {
        const std::span strip = strip_from(insiders, block.begin);
        prefetch(strip_from(insiders, block.end));
        codes_.bound(block.size(), strip.data(), points_, {0, block.end}, estimates_);
        for (Index r = 0; r < block.size(); ++r) estimates_[r][block.begin + r] = float_infinity;
        // Within the strip's own square, the rows cover both directions.
        offer_along_rows(strip, block.end);
        offer_down_columns(strip, block.begin);
        for (Index place = block.begin; place < block.end; ++place) limits_[place] = lists_.limit(insiders[place]);
    }
    for (Range block : Blocks(std::ssize(outsiders), strip_height)) {
        const std::span strip = strip_from(outsiders, block.begin);
        prefetch(strip_from(outsiders, block.end));
        codes_.bound(block.size(), strip.data(), points_, {0, size}, estimates_);
        offer_along_rows(strip, size);
        offer_down_columns(strip, size);
    }
    for (Index place = 0; place < size; ++place) {
        if (counts_[place] > 0) lists_.offer(insiders[place], waiting_[place], std::exchange(counts_[place], 0));
    }
    return size * std::ssize(outsiders) + (within ? size * (size - 1) / 2 : 0);
}

Index Joiner::join(std::span<const CandidateLists::Entry> entries) {
    const std::span members(members_.data(), entries.size());
    Index fresh = 0, old = std::ssize(entries);
    for (CandidateLists::Entry entry : entries) {
        members[fresh] = members[old - 1] = CandidateLists::item_of(entry);
        fresh += CandidateLists::is_fresh(entry), old -= !CandidateLists::is_fresh(entry);
    }
    return join(members.first(fresh), members.subspan(fresh), true);
}

void Joiner::prefetch(std::span<const Id> rows) const {
    for (Id row : rows) codes_.prefetch_whole(row), lists_.prefetch(row);
}

void Joiner::offer_along_rows(std::span<const Id> strip, Index columns) {
    CandidateLists::Offer offers[64 + offers_per_visit + CandidateLists::offers_at_once];
    for (Index r = 0; r < std::ssize(strip); ++r) {
        const float* keys = estimates_[r];
        float limit = lists_.limit(strip[r]);
        Index count = 0;
        for (Index begin = 0; begin < columns; begin += 64) {
            const Index size = std::min<Index>(columns - begin, 64);
            std::uint64_t near = 0;
            for (Index first = 0; first < size; first += lanes)
                near |= std::uint64_t{simd::at_most_bits(simd::load(keys + begin + first), limit)} << first;
            simd::for_each_bit(near & ~std::uint64_t{0} >> (64 - size), [&](int bit) {
                offers[count++] = CandidateLists::offer_of(keys[begin + bit], insiders_[begin + bit]);
            });
            if (count >= offers_per_visit) limit = lists_.offer(strip[r], offers, std::exchange(count, 0));
        }
        if (count > 0) lists_.offer(strip[r], offers, count);
    }
}

void Joiner::offer_down_columns(std::span<const Id> strip, Index columns) {
    using Bits = simd::Vector<std::uint32_t>;
    for (Index first = 0; first < columns; first += lanes) {
        // Each lane collects one bit for each row.
        const simd::Floats limit = simd::load(&limits_[first]);
        Bits near{}, bit = Bits{} + 1;
        for (Index r = 0; r < std::ssize(strip); ++r, bit += bit)
            near |= simd::load(estimates_[r] + first) <= limit ? bit : Bits{};
        const auto inside = simd::lane_numbers() < static_cast<Id>(columns - first);
        simd::for_each_bit(simd::bits((near != 0) & inside), [&](int lane) {
            const Index column = first + lane;
            Index count = counts_[column];
            simd::for_each_bit(near[lane], [&](int r) {
                waiting_[column][count++] = CandidateLists::offer_of(estimates_[r][column], strip[r]);
            });
            if (count >= offers_per_visit)
                limits_[column] = lists_.offer(insiders_[column], waiting_[column], std::exchange(count, 0));
            counts_[column] = count;
        });
    }
}

}  // namespace lowdim
