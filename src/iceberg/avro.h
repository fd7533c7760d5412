#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "iceberg/value.h"

// The part of Avro that manifests and data files need. Damaged input throws Error.
namespace reble::avro {

inline constexpr int64_t kSyncSize = 16;

enum class Shape : uint8_t {
  Null,
  Boolean,
  Integer,
  Float,
  Double,
  Bytes,
  Fixed,
  Record,
  Array,
  Map,
  Union,
};

struct Node;
using NodePtr = std::shared_ptr<const Node>;

// One type in the schema that a file was written with.
struct Node {
  struct Member {
    int id = -1;  // Iceberg's field id, which readers go by since names may be escaped.
    NodePtr type;
    std::string name;
  };

  Shape shape = Shape::Null;
  int64_t size = 0;
  int scale = 0;  // A decimal's.
  std::string logical_type;
  std::vector<Member> members;  // A record's fields, a union's branches, or the one item type.
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] int64_t bytes_left() const { return std::ssize(rest_); }
  int64_t integer();
  std::string_view take(int64_t count);
  std::string_view bytes() { return take(integer()); }

  // Reads which branch of a union follows. Any other type is returned as it is.
  const Node& resolve(const Node& type);
  void skip(const Node& type);
  Value value(const Node& type);
  std::optional<int64_t> optional_integer(const Node& type);
  std::optional<std::string_view> optional_bytes(const Node& type);

  // Calls `read(id, type)` for each field, which must consume it.
  template <typename Read>
  void record(const Node& type, Read read) {
    for (const Node::Member& field : expect(resolve(type), Shape::Record).members) {
      read(field.id, *field.type);
    }
  }

  // Calls `read(type)` for each item. A null has none.
  template <typename Read>
  void array(const Node& type, Read read) {
    const Node& actual = resolve(type);
    if (actual.shape == Shape::Null) return;
    const Node& item = *expect(actual, Shape::Array).members[0].type;
    for (int64_t count = 0, number = 0; (count = block_count()) != 0;) {
      for (; count > 0; --count) {
        const size_t before = rest_.size();
        read(item);
        check_item(++number, before);
      }
    }
  }

  // How many items of an array or map follow; 0 at its end.
  int64_t block_count();

 private:
  static const Node& expect(const Node& type, Shape shape);
  void check_item(int64_t number, size_t bytes_before) const;

  std::string_view rest_;
};

struct Block {
  int64_t count = 0;
  std::string_view packed;
};

// A container file, or its start. The bytes must outlive it.
class Container {
 public:
  explicit Container(std::string_view file);

  // Empty when the header has no such entry.
  [[nodiscard]] std::string_view header(std::string_view key) const;
  [[nodiscard]] size_t header_size() const { return header_size_; }
  [[nodiscard]] NodePtr schema() const;
  Block take_block(Decoder& input) const;
  [[nodiscard]] std::string unpack(const Block& block) const;
  void for_each_record(const std::function<void(Decoder&, const Node&)>& read) const;

 private:
  std::map<std::string_view, std::string_view> header_;
  std::string_view sync_;
  size_t header_size_ = 0;
  Decoder blocks_;
};

class Encoder {
 public:
  void integer(int64_t number);
  void bytes(std::string_view data);
  void raw(std::string_view data) { output_ += data; }
  void boolean(bool flag) { output_ += flag ? '\1' : '\0'; }
  // Starts a ["null", T] union, and says whether the value must follow.
  bool present(bool is_present);
  void optional_integer(std::optional<int64_t> number);
  void optional_bytes(const std::optional<std::string>& data);

  template <typename Range, typename Write>
  void array(Range&& items, Write write) {
    if (const auto count = std::ranges::distance(items); count > 0) integer(count);
    for (const auto& item : items) write(item);
    integer(0);
  }

  [[nodiscard]] const std::string& output() const { return output_; }

 private:
  std::string output_;
};

// A deflated container file. `write` encodes the record with the given index.
std::string write_container(const Json& schema, std::map<std::string, std::string> header,
                            size_t count, const std::function<void(Encoder&, size_t)>& write);

}  // namespace reble::avro
