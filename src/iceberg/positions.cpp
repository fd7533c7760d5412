#include "iceberg/positions.h"

#include <roaring/roaring64.h>

#include "base/error.h"
#include "iceberg/compression.h"

namespace reble {
namespace {

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";

std::string big_endian_bytes(size_t number) {
  const auto bytes =
      std::bit_cast<std::array<char, 4>>(std::byteswap(static_cast<uint32_t>(number)));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

struct Positions::Bitmap {
  std::unique_ptr<roaring64_bitmap_t, decltype(&roaring64_bitmap_free)> bits{
      roaring64_bitmap_create(), roaring64_bitmap_free};
};

Positions::Positions() : bitmap_(std::make_unique<Bitmap>()) {}
Positions::Positions(Positions&&) noexcept = default;
Positions& Positions::operator=(Positions&&) noexcept = default;
Positions::~Positions() = default;

// A length, then the magic number and the bitmap, then a checksum of those two.
Positions Positions::from_deletion_vector(std::string_view blob) {
  if (blob.size() < 12 || big_endian_32(blob) != blob.size() - 8)
    throw Error("its deletion vector is damaged or cut short");
  const std::string_view body = blob.substr(4, blob.size() - 8);
  if (!body.starts_with(kVectorMagic))
    throw Error("there is no deletion vector at the recorded offset");
  if (crc32_of(body) != big_endian_32(blob.substr(blob.size() - 4)))
    throw Error("its deletion vector fails its checksum");

  const std::string_view bitmap = body.substr(4);
  Positions positions;
  auto& bits = positions.bitmap_->bits;
  bits.reset(roaring64_bitmap_portable_deserialize_safe(bitmap.data(), bitmap.size()));
  const char* reason = nullptr;
  if (!bits || !roaring64_bitmap_internal_validate(bits.get(), &reason))
    throw Error("its deletion vector is not a valid bitmap");
  return positions;
}

std::string Positions::to_deletion_vector() const {
  roaring64_bitmap_t* bits = bitmap_->bits.get();
  roaring64_bitmap_run_optimize(bits);
  std::string bitmap(roaring64_bitmap_portable_size_in_bytes(bits), '\0');
  roaring64_bitmap_portable_serialize(bits, bitmap.data());
  const std::string body = std::string(kVectorMagic) + bitmap;
  return big_endian_bytes(body.size()) + body + big_endian_bytes(crc32_of(body));
}

Positions Positions::without(const Positions& others) const {
  Positions rest;
  rest.bitmap_->bits.reset(
      roaring64_bitmap_andnot(bitmap_->bits.get(), others.bitmap_->bits.get()));
  return rest;
}

int64_t Positions::first() const {
  return static_cast<int64_t>(roaring64_bitmap_minimum(bitmap_->bits.get()));
}

int64_t Positions::last() const {
  return static_cast<int64_t>(roaring64_bitmap_maximum(bitmap_->bits.get()));
}

void Positions::add(int64_t position) { roaring64_bitmap_add(bitmap_->bits.get(), position); }

int64_t Positions::count() const {
  return static_cast<int64_t>(roaring64_bitmap_get_cardinality(bitmap_->bits.get()));
}

void Positions::mark_kept(std::span<const int64_t> rows, std::span<bool> kept) const {
  const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> cursor(
      roaring64_iterator_create(bitmap_->bits.get()), roaring64_iterator_free);
  // No row from `from` up to `next` is deleted, and `next` is.
  uint64_t from = 1;
  uint64_t next = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto row = static_cast<uint64_t>(rows[i]);
    if (row < from || row > next) {
      from = row;
      next = roaring64_iterator_move_equalorlarger(cursor.get(), row)
                 ? roaring64_iterator_value(cursor.get())
                 : UINT64_MAX;
    }
    kept[i] = row != next;
  }
}

}  // namespace reble
