#include "orc_reader/orc_reader.h"

#include <cstring>
#pragma GCC visibility push(default)
#include <orc/OrcFile.hh>
#pragma GCC visibility pop

namespace reble::formats {
namespace {

constexpr uint64_t kBytesPerRequest = uint64_t{2} << 20;

class Input : public orc::InputStream {
 public:
  explicit Input(FileBytes bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] uint64_t getLength() const override { return bytes_.size; }
  [[nodiscard]] uint64_t getNaturalReadSize() const override { return kBytesPerRequest; }
  [[nodiscard]] const std::string& getName() const override { return name_; }
  void read(void* buffer, uint64_t length, uint64_t offset) override {
    bytes_.read(static_cast<int64_t>(offset), static_cast<int64_t>(length))
        .copy(static_cast<char*>(buffer), length);
  }

 private:
  FileBytes bytes_;
  std::string name_ = "the file";
};

std::string attribute(const orc::Type& type, const std::string& key) {
  return type.hasAttributeKey(key) ? type.getAttributeValue(key) : "";
}

Type type_of(const orc::Type& stored);

Fields fields_of(const orc::Type& stored) {
  Fields fields;
  for (uint64_t at = 0; at < stored.getSubtypeCount(); ++at) {
    const orc::Type& part = *stored.getSubtype(at);
    const std::string id = attribute(part, "iceberg.id");
    fields.push_back({.id = id.empty() ? -1 : std::stoi(id),
                      .name = stored.getKind() == orc::STRUCT ? stored.getFieldName(at) : "",
                      .type = type_of(part)});
  }
  return fields;
}

Type type_of(const orc::Type& stored) {
  switch (stored.getKind()) {
    case orc::BOOLEAN: return {.kind = Kind::Boolean};
    case orc::BYTE:
    case orc::SHORT:
    case orc::INT:
    case orc::LONG:
      return {.kind = attribute(stored, "iceberg.long-type") == "TIME" ? Kind::Time : Kind::Long};
    case orc::FLOAT: return {.kind = Kind::Float};
    case orc::DOUBLE: return {.kind = Kind::Double};
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
    case orc::BINARY: return {.kind = Kind::Binary};
    case orc::DATE: return {.kind = Kind::Date};
    case orc::TIMESTAMP:
    case orc::TIMESTAMP_INSTANT:
      return {.kind = attribute(stored, "iceberg.timestamp-unit") == "NANOS" ? Kind::TimestampNs
                                                                             : Kind::Timestamp};
    case orc::DECIMAL: return {Kind::Decimal, 38, static_cast<int>(stored.getScale())};
    case orc::STRUCT: return {.fields = fields_of(stored)};
    case orc::LIST: return {.kind = Kind::List, .fields = fields_of(stored)};
    case orc::MAP: return {.kind = Kind::Map, .fields = fields_of(stored)};
    default: return {.kind = Kind::Other, .other_name = stored.toString()};
  }
}

// A stretch of a batch, and where it goes in a vector.
struct Stretch {
  size_t from = 0;
  size_t count = 0;
  size_t to = 0;
};

void copy(const orc::ColumnVectorBatch& batch, const Type& type, duckdb_vector vector,
          Stretch rows);

template <typename Batch, typename Convert>
void copy_values(const orc::ColumnVectorBatch& batch, duckdb_vector vector, Stretch rows,
                 Convert convert) {
  const auto& typed = dynamic_cast<const Batch&>(batch);
  for (size_t at = rows.from; at < rows.from + rows.count; ++at) {
    if (!batch.hasNulls || batch.notNull[at] != 0)
      put(vector, rows.to + at - rows.from, convert(typed, at));
  }
}

// Returns where the items of those rows are, and where they go.
template <typename Batch>
Stretch copy_entries(const orc::ColumnVectorBatch& batch, duckdb_vector vector, Stretch rows) {
  const auto& offsets = dynamic_cast<const Batch&>(batch).offsets;
  const auto first = static_cast<size_t>(offsets[rows.from]);
  const size_t count = offsets[rows.from + rows.count] - first;
  const size_t to = add_items(vector, count);
  copy_values<Batch>(batch, vector, rows, [&](const Batch& /*lists*/, size_t at) {
    return duckdb_list_entry{to + offsets[at] - first,
                             static_cast<uint64_t>(offsets[at + 1] - offsets[at])};
  });
  return {first, count, to};
}

void copy_nested(const orc::ColumnVectorBatch& batch, const Type& type, duckdb_vector vector,
                 Stretch rows) {
  if (type.kind == Kind::Struct) {
    const auto& members = dynamic_cast<const orc::StructVectorBatch&>(batch).fields;
    for (size_t at = 0; at < members.size(); ++at)
      copy(*members[at], type.fields[at].type, duckdb_struct_vector_get_child(vector, at), rows);
  } else if (type.kind == Kind::List) {
    const Stretch items = copy_entries<orc::ListVectorBatch>(batch, vector, rows);
    copy(*dynamic_cast<const orc::ListVectorBatch&>(batch).elements, type.fields[0].type,
         duckdb_list_vector_get_child(vector), items);
  } else {
    const Stretch items = copy_entries<orc::MapVectorBatch>(batch, vector, rows);
    const auto& maps = dynamic_cast<const orc::MapVectorBatch&>(batch);
    duckdb_vector entries = duckdb_list_vector_get_child(vector);
    copy(*maps.keys, type.fields[0].type, duckdb_struct_vector_get_child(entries, 0), items);
    copy(*maps.elements, type.fields[1].type, duckdb_struct_vector_get_child(entries, 1), items);
  }
}

void copy_decimals(const orc::ColumnVectorBatch& batch, duckdb_vector vector, Stretch rows) {
  if (dynamic_cast<const orc::Decimal64VectorBatch*>(&batch) != nullptr) {
    copy_values<orc::Decimal64VectorBatch>(
        batch, vector, rows, [](const auto& all, size_t at) { return Int128{all.values[at]}; });
    return;
  }
  copy_values<orc::Decimal128VectorBatch>(batch, vector, rows, [](const auto& all, size_t at) {
    orc::Int128 number = all.values[at];
    return Int128{number.getHighBits()} << 64 | number.getLowBits();
  });
}

void copy(const orc::ColumnVectorBatch& batch, const Type& type, duckdb_vector vector,
          Stretch rows) {
  const auto numbers = [&]<typename Batch, typename Number>() {
    copy_values<Batch>(batch, vector, rows, [](const Batch& all, size_t at) {
      return static_cast<Number>(all.data[at]);
    });
  };
  switch (type.kind) {
    case Kind::Boolean: numbers.operator()<orc::LongVectorBatch, bool>(); break;
    case Kind::Date: numbers.operator()<orc::LongVectorBatch, int32_t>(); break;
    case Kind::Time:
    case Kind::Long: numbers.operator()<orc::LongVectorBatch, int64_t>(); break;
    case Kind::Float: numbers.operator()<orc::DoubleVectorBatch, float>(); break;
    case Kind::Double: numbers.operator()<orc::DoubleVectorBatch, double>(); break;
    case Kind::Decimal: copy_decimals(batch, vector, rows); break;
    case Kind::Binary:
      copy_values<orc::StringVectorBatch>(batch, vector, rows, [](const auto& all, size_t at) {
        return std::string_view(all.data[at], all.length[at]);
      });
      break;
    case Kind::Timestamp:
    case Kind::TimestampNs:
      copy_values<orc::TimestampVectorBatch>(batch, vector, rows, [&](const auto& all, size_t at) {
        const int64_t nanos_in_tick = type.kind == Kind::Timestamp ? 1000 : 1;
        return (all.data[at] * (1'000'000'000 / nanos_in_tick)) +
               (all.nanoseconds[at] / nanos_in_tick);
      });
      break;
    case Kind::Other: break;
    default: copy_nested(batch, type, vector, rows);
  }
  for (size_t at = 0; at < rows.count; ++at) {
    if (type.kind == Kind::Other || (batch.hasNulls && batch.notNull[rows.from + at] == 0))
      put_null(vector, rows.to + at, type);
  }
}

class OrcFile : public RowFile {
 public:
  explicit OrcFile(const FileBytes& bytes)
      : file_(orc::createReader(std::make_unique<Input>(bytes), {})),
        columns_(fields_of(file_->getType())) {}

  [[nodiscard]] const Fields& columns() const override { return columns_; }

  size_t read(std::span<const duckdb_vector> vectors, size_t most) override {
    if (!rows_) start(vectors, most);
    if (!rows_->next(*batch_)) return 0;
    const auto& read = dynamic_cast<orc::StructVectorBatch&>(*batch_).fields;
    for (size_t at = 0, next = 0; at < vectors.size(); ++at) {
      if (vectors[at] != nullptr)
        copy(*read.at(next++), columns_[at].type, vectors[at], {.count = batch_->numElements});
    }
    return batch_->numElements;
  }

 private:
  void start(std::span<const duckdb_vector> vectors, size_t most) {
    std::list<uint64_t> wanted;
    for (size_t at = 0; at < vectors.size(); ++at) {
      if (vectors[at] != nullptr) wanted.push_back(at);
    }
    rows_ = file_->createRowReader(orc::RowReaderOptions().include(wanted));
    batch_ = rows_->createRowBatch(most);
  }

  std::unique_ptr<orc::Reader> file_;
  Fields columns_;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> batch_;
};

}  // namespace
}  // namespace reble::formats

void reble_open_orc(const reble::formats::FileBytes& bytes,
                    std::unique_ptr<reble::formats::RowFile>& opened) {
  opened = std::make_unique<reble::formats::OrcFile>(bytes);
}
