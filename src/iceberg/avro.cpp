#include "iceberg/avro.h"

#include <format>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "iceberg/compression.h"
#include "iceberg/whole_numbers.h"

namespace reble::avro {
namespace {

constexpr std::string_view kMagic = "Obj\1";
constexpr size_t kBlockSize = size_t{1} << 20;
constexpr int kMaxAvroNesting = 32;
constexpr size_t kMaxAvroSchemaKib = 256;
constexpr size_t kMaxBlockMib = 256;
constexpr int64_t kMaxRecords = 2'000'000;
constexpr int64_t kMaxArrayItems = 100'000;
// About the most that deflate can reach.
constexpr size_t kMaxExpansion = 1000;

class SchemaParser {
 public:
  NodePtr parse(const Json& json, int depth = 0) {
    if (depth > kMaxAvroNesting)
      throw Error(
          std::format("its Avro schema is nested more than {} levels deep", kMaxAvroNesting));
    if (json.is_string()) return named(json.get<std::string>(), {});
    Node node;
    if (json.is_array()) {
      node.shape = Shape::Union;
      for (const Json& branch : json) node.members.push_back({.type = parse(branch, depth + 1)});
      return std::make_shared<Node>(std::move(node));
    }
    if (!json.at("type").is_string()) return parse(json.at("type"), depth + 1);
    const std::string kind = json.at("type");
    node.logical_type = kind == "enum" ? kind : json.value("logicalType", "");
    node.scale = json.value("scale", 0);
    if (kind == "record") {
      node.shape = Shape::Record;
      for (const Json& field : json.at("fields")) {
        node.members.push_back({field.value("field-id", -1), parse(field.at("type"), depth + 1),
                                field.value("name", "")});
      }
    } else if (kind == "array" || kind == "map") {
      node.shape = kind == "array" ? Shape::Array : Shape::Map;
      node.members.push_back(
          {.type = parse(json.at(kind == "map" ? "values" : "items"), depth + 1)});
    } else if (kind == "fixed") {
      node.shape = Shape::Fixed;
      node.size = json.at("size");
    } else {
      return named(kind, std::move(node));
    }
    auto shared = std::make_shared<const Node>(std::move(node));
    // Manifests reuse fixed types by name. Reused records could make a tiny schema vast.
    if (kind == "fixed") fixed_types_[split(json.value("name", ""), '.').back()] = shared;
    return shared;
  }

 private:
  [[nodiscard]] NodePtr named(const std::string& name, Node node) const {
    static const std::map<std::string_view, Shape> primitives{
        {"null", Shape::Null},     {"boolean", Shape::Boolean}, {"int", Shape::Integer},
        {"long", Shape::Integer},  {"enum", Shape::Integer},    {"float", Shape::Float},
        {"double", Shape::Double}, {"bytes", Shape::Bytes},     {"string", Shape::Bytes}};
    if (const auto found = primitives.find(name); found != primitives.end()) {
      node.shape = found->second;
      return std::make_shared<Node>(std::move(node));
    }
    const auto found = fixed_types_.find(split(name, '.').back());
    if (found == fixed_types_.end()) throw Error(std::format("unknown Avro type {}", name));
    return found->second;
  }

  std::map<std::string, NodePtr> fixed_types_;
};

NodePtr parse_schema(std::string_view text) {
  if (text.size() > kMaxAvroSchemaKib << 10)
    throw Error(std::format("its Avro schema is over the limit of {} KiB", kMaxAvroSchemaKib));
  try {
    const Json schema = parse_json(text);
    require_whole_numbers(schema);
    return SchemaParser().parse(schema);
  } catch (const Json::exception& error) {
    throw Error("its Avro schema is invalid: " + describe(error));
  }
}

std::string decompress(std::string_view codec, std::string_view block) {
  if (codec.empty() || codec == "null") return std::string(block);
  if (codec == "deflate") return inflate_raw(block, kMaxBlockMib);
  if (codec == "zstandard") return unzstd(block, kMaxBlockMib);
  if (codec != "snappy") throw Error(std::format("the Avro codec {} is not supported", codec));
  const size_t checksum_at = block.size() - std::min<size_t>(block.size(), 4);
  std::string data = unsnappy(block.substr(0, checksum_at), kMaxBlockMib);
  if (crc32_of(data) != big_endian_32(block.substr(checksum_at))) {
    throw Error("a block fails its checksum");
  }
  return data;
}

}  // namespace

int64_t Decoder::integer() {
  uint64_t zigzag = 0;
  for (size_t at = 0; at < rest_.size() && at < 10; ++at) {
    const auto byte = static_cast<uint8_t>(rest_[at]);
    zigzag |= static_cast<uint64_t>(byte & 0x7F) << (7 * at);
    if (byte < 0x80) {
      rest_.remove_prefix(at + 1);
      return static_cast<int64_t>((zigzag >> 1) ^ -(zigzag & 1));
    }
  }
  throw Error("it is damaged or cut short");
}

std::string_view Decoder::take(int64_t count) {
  if (static_cast<uint64_t>(count) > rest_.size()) throw Error("it is damaged or cut short");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

int64_t Decoder::block_count() {
  const int64_t count = integer();
  if (count < 0) integer();  // The block's size in bytes.
  // Every item that a manifest holds takes a byte at least.
  const auto limit = static_cast<int64_t>(rest_.size());
  if (count > limit || count < -limit) throw Error("it is damaged or cut short");
  return std::abs(count);
}

void Decoder::check_item(int64_t number, size_t bytes_before) const {
  if (rest_.size() == bytes_before) throw Error("it has a list of items that hold nothing");
  if (number > kMaxArrayItems)
    throw Error(std::format("it has a list of more than {} items", with_commas(kMaxArrayItems)));
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): nodes live as long as their container.
const Node& Decoder::expect(const Node& type, Shape shape) {
  if (type.shape != shape) throw Error("a field does not have the type that Iceberg specifies");
  return type;
}

const Node& Decoder::resolve(const Node& type) {
  if (type.shape != Shape::Union) return type;
  const auto branch = static_cast<uint64_t>(integer());
  if (branch >= type.members.size()) throw Error("it is damaged");
  return *type.members[branch].type;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

void Decoder::skip(const Node& type) {
  switch (type.shape) {
    case Shape::Null: break;
    case Shape::Boolean: take(1); break;
    case Shape::Integer: integer(); break;
    case Shape::Float: take(4); break;
    case Shape::Double: take(8); break;
    case Shape::Bytes: bytes(); break;
    case Shape::Fixed: take(type.size); break;
    case Shape::Union: skip(resolve(type)); break;
    case Shape::Record: record(type, [&](int, const Node& field) { skip(field); }); break;
    case Shape::Array:
    case Shape::Map:
      for (int64_t count = 0; (count = block_count()) != 0;) {
        const size_t before = rest_.size();
        for (; count > 0; --count) {
          if (type.shape == Shape::Map) bytes();
          skip(*type.members[0].type);
          if (rest_.size() == before) break;  // Items of no size: the rest are the same.
        }
      }
  }
}

Value Decoder::value(const Node& type) {
  const Node& actual = resolve(type);
  switch (actual.shape) {
    case Shape::Null: return {};
    case Shape::Boolean: return take(1)[0] != 0;
    case Shape::Integer: return integer();
    case Shape::Float: return from_bytes({.kind = Kind::Float}, take(4));
    case Shape::Double: return from_bytes({.kind = Kind::Double}, take(8));
    default: break;
  }
  const std::string_view data =
      actual.shape == Shape::Bytes ? bytes() : take(expect(actual, Shape::Fixed).size);
  if (actual.logical_type == "decimal") return from_bytes({.kind = Kind::Decimal}, data);
  return std::string(data);
}

std::optional<int64_t> Decoder::optional_integer(const Node& type) {
  const Node& actual = resolve(type);
  if (actual.shape == Shape::Null) return std::nullopt;
  expect(actual, Shape::Integer);
  return integer();
}

std::optional<std::string_view> Decoder::optional_bytes(const Node& type) {
  const Node& actual = resolve(type);
  if (actual.shape == Shape::Null) return std::nullopt;
  expect(actual, Shape::Bytes);
  return bytes();
}

Container::Container(std::string_view file) : blocks_(file) {
  if (!file.starts_with(kMagic)) throw Error("it is not an Avro file");
  blocks_.take(kMagic.size());
  for (int64_t count = 0; (count = blocks_.block_count()) != 0;) {
    for (; count > 0; --count) {
      const std::string_view key = blocks_.bytes();
      header_[key] = blocks_.bytes();
    }
  }
  sync_ = blocks_.take(kSyncSize);
  header_size_ = file.size() - blocks_.bytes_left();
}

NodePtr Container::schema() const { return parse_schema(header("avro.schema")); }

Block Container::take_block(Decoder& input) const {
  const Block block{input.integer(), input.bytes()};
  if (input.take(kSyncSize) != sync_ || block.count < 0) throw Error("it is damaged");
  return block;
}

std::string Container::unpack(const Block& block) const {
  std::string records = decompress(header("avro.codec"), block.packed);
  if (block.count > std::ssize(records)) throw Error("it is damaged");
  return records;
}

std::string_view Container::header(std::string_view key) const {
  const auto found = header_.find(key);
  return found == header_.end() ? std::string_view() : found->second;
}

void Container::for_each_record(const std::function<void(Decoder&, const Node&)>& read) const {
  const NodePtr type = schema();
  std::vector<Block> blocks;
  int64_t total = 0;
  size_t packed_bytes = 0;
  for (Decoder input = blocks_; !input.done();) {
    const auto [count, packed] = blocks.emplace_back(take_block(input));
    packed_bytes += packed.size();
    if (count > kMaxRecords - total)
      throw Error(std::format("it has more than {} records", with_commas(kMaxRecords)));
    total += count;
  }
  size_t room = std::max(kMaxBlockMib << 20, packed_bytes * kMaxExpansion);
  for (auto [count, packed] : blocks) {
    const std::string block = unpack({count, packed});
    if (block.size() > room)
      throw Error(std::format("it unpacks to more than {} times its size", kMaxExpansion));
    room -= block.size();
    Decoder records(block);
    for (; count > 0; --count) read(records, *type);
    if (!records.done()) throw Error("it is damaged");
  }
}

void Encoder::integer(int64_t number) {
  uint64_t zigzag = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) output_ += static_cast<char>(zigzag | 0x80);
  output_ += static_cast<char>(zigzag);
}

void Encoder::bytes(std::string_view data) {
  integer(static_cast<int64_t>(data.size()));
  raw(data);
}

bool Encoder::present(bool is_present) {
  integer(is_present ? 1 : 0);
  return is_present;
}

void Encoder::optional_integer(std::optional<int64_t> number) {
  present(number.has_value());
  if (number) integer(*number);
}

void Encoder::optional_bytes(const std::optional<std::string>& data) {
  present(data.has_value());
  if (data) bytes(*data);
}

std::string write_container(const Json& schema, std::map<std::string, std::string> header,
                            size_t count, const std::function<void(Encoder&, size_t)>& write) {
  header["avro.schema"] = dump_json(schema);
  header["avro.codec"] = "deflate";
  const std::string sync = random_bytes(kSyncSize);
  Encoder file;
  file.raw(kMagic);
  file.array(header, [&](const auto& entry) {
    file.bytes(entry.first);
    file.bytes(entry.second);
  });
  file.raw(sync);
  for (size_t next = 0; next < count;) {
    Encoder block;
    const size_t first = next;
    while (next < count && block.output().size() < kBlockSize) write(block, next++);
    file.integer(static_cast<int64_t>(next - first));
    file.bytes(deflate_raw(block.output()));
    file.raw(sync);
  }
  return file.output();
}

}  // namespace reble::avro
