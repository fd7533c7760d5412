#include "engine/formats/avro_file.h"

#include <cstring>

#include "base/error.h"
#include "iceberg/avro.h"

namespace reble::formats {
namespace {

constexpr int64_t kHeaderBytes = int64_t{1} << 20;
constexpr int64_t kBytesAtATime = int64_t{8} << 20;
// A count and a length.
constexpr int64_t kLongestBlockStart = 20;
constexpr size_t kItemsAtATime = 2048;

using avro::Node;
using avro::Shape;

// The one branch beside null. Iceberg writes no other union.
const Node* sole_branch(const Node& type) {
  if (type.shape != Shape::Union) return &type;
  const Node* found = nullptr;
  for (const Node::Member& branch : type.members) {
    if (branch.type->shape == Shape::Null) continue;
    if (found != nullptr) return nullptr;
    found = branch.type.get();
  }
  return found;
}

Type integer_type(const Node& node) {
  static const std::map<std::string_view, Kind> kinds{{"", Kind::Long},
                                                      {"date", Kind::Date},
                                                      {"time-micros", Kind::Time},
                                                      {"timestamp-micros", Kind::Timestamp},
                                                      {"timestamp-nanos", Kind::TimestampNs}};
  const auto kind = kinds.find(node.logical_type);
  return kind == kinds.end() ? Type{.kind = Kind::Other, .other_name = node.logical_type}
                             : Type{.kind = kind->second};
}

Type type_of(const Node& written);

Fields fields_of(const Node& record) {
  Fields fields;
  for (const Node::Member& member : record.members)
    fields.push_back({.id = member.id, .name = member.name, .type = type_of(*member.type)});
  return fields;
}

Type type_of(const Node& written) {
  const Node* node = sole_branch(written);
  switch (node == nullptr ? Shape::Union : node->shape) {
    case Shape::Boolean: return {.kind = Kind::Boolean};
    case Shape::Integer: return integer_type(*node);
    case Shape::Float: return {.kind = Kind::Float};
    case Shape::Double: return {.kind = Kind::Double};
    case Shape::Bytes:
    case Shape::Fixed:
      return node->logical_type == "decimal" ? Type{Kind::Decimal, 38, node->scale}
                                             : Type{.kind = Kind::Binary};
    case Shape::Record:
      return node->members.empty() ? Type{.kind = Kind::Other, .other_name = "an empty record"}
                                   : Type{.fields = fields_of(*node)};
    case Shape::Map: return map_of({.kind = Kind::Binary}, type_of(*node->members[0].type));
    case Shape::Array: {
      Type item = type_of(*node->members[0].type);
      // A map whose keys are not text.
      if (node->logical_type == "map" && node->members[0].type->shape == Shape::Record &&
          item.fields.size() == 2)
        return {.kind = Kind::Map, .fields = std::move(item.fields)};
      return list_of(std::move(item));
    }
    default: return {.kind = Kind::Other, .other_name = "a union"};
  }
}

void read_value(avro::Decoder& input, const Node& written, const Type& type, duckdb_vector vector,
                size_t row);

void read_members(avro::Decoder& input, const Node& record, const Type& type, duckdb_vector vector,
                  size_t row) {
  for (size_t at = 0; at < type.fields.size(); ++at) {
    read_value(input, *record.members[at].type, type.fields[at].type,
               duckdb_struct_vector_get_child(vector, at), row);
  }
}

void read_items(avro::Decoder& input, const Node& node, const Type& type, duckdb_vector vector,
                size_t row) {
  const Node& item = *node.members[0].type;
  duckdb_list_entry entry{duckdb_list_vector_get_size(vector), 0};
  // Room is made as items are read, so that no stated count decides how much memory is taken.
  for (size_t left = 0; left > 0 || (left = input.block_count()) > 0;) {
    const size_t count = std::min(left, kItemsAtATime);
    const int64_t bytes_before = input.bytes_left();
    const size_t first = add_items(vector, count);
    duckdb_vector items = duckdb_list_vector_get_child(vector);
    for (size_t at = first; at < first + count; ++at) {
      if (type.kind == Kind::List) {
        read_value(input, item, type.fields[0].type, items, at);
      } else if (node.shape == Shape::Array) {
        read_members(input, item, type, items, at);
      } else {
        put(duckdb_struct_vector_get_child(items, 0), at, input.bytes());
        read_value(input, item, type.fields[1].type, duckdb_struct_vector_get_child(items, 1), at);
      }
    }
    if (input.bytes_left() == bytes_before) throw Error("it has a list of items that hold nothing");
    entry.length += count;
    left -= count;
  }
  put(vector, row, entry);
}

void read_value(avro::Decoder& input, const Node& written, const Type& type, duckdb_vector vector,
                size_t row) {
  const Node& node = input.resolve(written);
  if (node.shape == Shape::Null || type.kind == Kind::Other) {
    input.skip(node);
    put_null(vector, row, type);
    return;
  }
  const auto bytes = [&] {
    return node.shape == Shape::Fixed ? input.take(node.size) : input.bytes();
  };
  const auto real = [&]<typename Real>(Real number) {
    const std::string_view stored = input.take(sizeof(number));
    std::memcpy(&number, stored.data(), stored.size());
    put(vector, row, number);
  };
  switch (type.kind) {
    case Kind::Boolean: put(vector, row, input.take(1)[0] != 0); break;
    case Kind::Date: put(vector, row, static_cast<int32_t>(input.integer())); break;
    case Kind::Float: real(0.0F); break;
    case Kind::Double: real(0.0); break;
    case Kind::Binary: put(vector, row, bytes()); break;
    case Kind::Decimal: {
      const Value number = from_bytes(type, bytes());
      if (is_null(number)) throw Error("it has a decimal of over 38 digits");
      put(vector, row, std::get<Int128>(number));
      break;
    }
    case Kind::Struct: read_members(input, node, type, vector, row); break;
    case Kind::List:
    case Kind::Map: read_items(input, node, type, vector, row); break;
    default: put(vector, row, input.integer());
  }
}

class AvroFile : public RowFile {
 public:
  explicit AvroFile(FileBytes bytes)
      : bytes_(std::move(bytes)),
        start_(bytes_.read(0, std::min(bytes_.size, kHeaderBytes))),
        container_(start_),
        schema_(container_.schema()),
        fetched_(start_.substr(container_.header_size())),
        next_offset_(std::ssize(start_)) {
    if (schema_->shape != Shape::Record) throw Error("its rows are not records");
    columns_ = fields_of(*schema_);
  }

  [[nodiscard]] const Fields& columns() const override { return columns_; }

  size_t read(std::span<const duckdb_vector> vectors, size_t most) override {
    size_t rows = 0;
    for (; rows < most && (rows_in_block_ > 0 || open_block()); ++rows, --rows_in_block_) {
      for (size_t at = 0; at < columns_.size(); ++at) {
        const Node& node = *schema_->members[at].type;
        vectors[at] == nullptr ? records_.skip(node)
                               : read_value(records_, node, columns_[at].type, vectors[at], rows);
      }
    }
    return rows;
  }

 private:
  // So many bytes or more, unless the file ends first.
  std::string_view ahead(int64_t length) {
    const int64_t missing = length - std::ssize(fetched_) + used_;
    const int64_t more = std::min(std::max(missing, kBytesAtATime), bytes_.size - next_offset_);
    if (missing > 0 && more > 0) {
      fetched_.erase(0, std::exchange(used_, 0)) += bytes_.read(next_offset_, more);
      next_offset_ += more;
    }
    return std::string_view(fetched_).substr(used_);
  }

  bool open_block() {
    while (rows_in_block_ == 0) {
      if (!records_.done()) throw Error("it is damaged");
      avro::Decoder start(ahead(kLongestBlockStart));
      if (start.done()) return false;
      start.integer();
      const int64_t length = std::clamp<int64_t>(start.integer(), 0, bytes_.size);
      const std::string_view framed = ahead(kLongestBlockStart + length + avro::kSyncSize);
      avro::Decoder input(framed);
      const avro::Block block = container_.take_block(input);
      used_ += std::ssize(framed) - input.bytes_left();
      block_ = container_.unpack(block);
      records_ = avro::Decoder(block_);
      rows_in_block_ = block.count;
    }
    return true;
  }

  FileBytes bytes_;
  std::string start_;
  avro::Container container_;
  avro::NodePtr schema_;
  Fields columns_;
  std::string fetched_;
  int64_t used_ = 0;
  int64_t next_offset_;
  std::string block_;
  avro::Decoder records_{{}};
  int64_t rows_in_block_ = 0;
};

}  // namespace

std::unique_ptr<RowFile> open_avro(FileBytes bytes) {
  return std::make_unique<AvroFile>(std::move(bytes));
}

}  // namespace reble::formats
