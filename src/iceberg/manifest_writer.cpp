#include <cmath>
#include <format>
#include <ranges>

#include "base/error.h"
#include "iceberg/avro.h"
#include "iceberg/manifest.h"
#include "iceberg/note_manifest.h"

// Each *_schema function and the encode function after it list the same fields in the same order.
namespace reble {
namespace {

using avro::Encoder;

Json required(std::string_view name, int id, Json type) {
  return {{"name", name}, {"type", std::move(type)}, {"field-id", id}};
}

Json optional(std::string_view name, int id, const Json& type) {
  Json field = required(name, id, Json::array({"null", type}));
  field["default"] = nullptr;
  return field;
}

Json record(std::string_view name, Json fields) {
  return {{"type", "record"}, {"name", name}, {"fields", std::move(fields)}};
}

Json list(int element_id, Json items) {
  return {{"type", "array"}, {"items", std::move(items)}, {"element-id", element_id}};
}

Json by_column(std::string_view name, int id, int key_id, std::string_view value_type) {
  const Json pair =
      record(std::format("k{}_v{}", key_id, key_id + 1),
             {required("key", key_id, "int"), required("value", key_id + 1, value_type)});
  return optional(name, id, {{"type", "array"}, {"logicalType", "map"}, {"items", pair}});
}

size_t decimal_width(int precision) {
  Int128 limit = 1;
  for (int digit = 0; digit < precision; ++digit) limit *= 10;
  return decimal_bytes(limit - 1).size();
}

// Avro names allow less than Iceberg's do; this is the escaping that other writers use.
std::string avro_name(std::string_view name) {
  std::string escaped = name.empty() || (name[0] >= '0' && name[0] <= '9') ? "_" : "";
  for (const char c : name) {
    const std::string one(1, c);
    escaped += underscored(one) == one ? one : std::format("_x{:X}", static_cast<uint8_t>(c));
  }
  return escaped;
}

Json partition_value_schema(const Type& type, int field_id) {
  const auto fixed = [&](size_t size) {
    return Json{{"type", "fixed"}, {"name", std::format("fixed_{}", field_id)}, {"size", size}};
  };
  const auto with = [](Json json, const Json& more) {
    json.update(more);
    return json;
  };
  switch (type.kind) {
    case Kind::Binary: return "bytes";
    case Kind::Unknown: return "int";
    case Kind::Fixed: return fixed(type.size);
    case Kind::Uuid: return with(fixed(16), {{"logicalType", "uuid"}});
    case Kind::Decimal:
      return with(fixed(decimal_width(type.size)),
                  {{"logicalType", "decimal"}, {"precision", type.size}, {"scale", type.scale}});
    case Kind::Date: return {{"type", "int"}, {"logicalType", "date"}};
    case Kind::Time: return {{"type", "long"}, {"logicalType", "time-micros"}};
    case Kind::Timestamp:
    case Kind::TimestampTz:
    case Kind::TimestampNs:
    case Kind::TimestampTzNs:
      return {
          {"type", "long"},
          {"logicalType", type.kind >= Kind::TimestampNs ? "timestamp-nanos" : "timestamp-micros"},
          {"adjust-to-utc", type.kind == Kind::TimestampTz || type.kind == Kind::TimestampTzNs}};
    case Kind::Variant:
    case Kind::Geometry:
    case Kind::Geography:
    case Kind::Other: throw Error(std::format("cannot write partitions of {}", type.text()));
    default: return type.text();
  }
}

void encode_partition_value(Encoder& out, const Type& type, const Value& value) {
  if (!out.present(!is_null(value) && type.kind != Kind::Unknown)) return;
  if (const auto* whole = std::get_if<int64_t>(&value)) {
    out.integer(*whole);
    return;
  }
  const std::string bytes = to_bytes(type, value);
  if (type.kind == Kind::String || type.kind == Kind::Binary) {
    out.bytes(bytes);
    return;
  }
  if (type.kind == Kind::Decimal) {
    if (bytes.size() > decimal_width(type.size)) {
      throw Error(std::format("the partition value {} does not fit in {}", to_text(type, value),
                              type.text()),
                  "truncate by less, or widen the column");
    }
    out.raw(std::string(decimal_width(type.size) - bytes.size(),
                        (bytes[0] & 0x80) != 0 ? '\xFF' : '\0'));
  }
  out.raw(bytes);
}

Json file_schema(int version, const PartitionSpec& spec, const std::vector<Type>& types) {
  Json partition = Json::array();
  for (const auto& [field, type] : std::views::zip(spec.fields, types)) {
    partition.push_back(
        optional(avro_name(field.name), field.id, partition_value_schema(type, field.id)));
  }
  Json fields = Json::array();
  if (version > 1) fields.push_back(required("content", 134, "int"));
  fields.push_back(required("file_path", 100, "string"));
  fields.push_back(required("file_format", 101, "string"));
  fields.push_back(required("partition", 102, record("r102", partition)));
  fields.push_back(required("record_count", 103, "long"));
  fields.push_back(required("file_size_in_bytes", 104, "long"));
  if (version == 1) fields.push_back(required("block_size_in_bytes", 105, "long"));
  fields.push_back(by_column("column_sizes", 108, 117, "long"));
  fields.push_back(by_column("value_counts", 109, 119, "long"));
  fields.push_back(by_column("null_value_counts", 110, 121, "long"));
  fields.push_back(by_column("nan_value_counts", 137, 138, "long"));
  fields.push_back(by_column("lower_bounds", 125, 126, "bytes"));
  fields.push_back(by_column("upper_bounds", 128, 129, "bytes"));
  fields.push_back(optional("key_metadata", 131, "bytes"));
  fields.push_back(optional("split_offsets", 132, list(133, "long")));
  if (version > 1) fields.push_back(optional("equality_ids", 135, list(136, "int")));
  fields.push_back(optional("sort_order_id", 140, "int"));
  if (version > 1) fields.push_back(optional("referenced_data_file", 143, "string"));
  if (version > 2) {
    fields.push_back(optional("first_row_id", 142, "long"));
    fields.push_back(optional("content_offset", 144, "long"));
    fields.push_back(optional("content_size_in_bytes", 145, "long"));
  }
  return record("r2", fields);
}

template <typename T>
void encode_stats(Encoder& out, const DataFile& file, std::optional<T> ColumnStats::* statistic) {
  out.present(true);
  const auto known = [&](const ColumnStats& column) { return (column.*statistic).has_value(); };
  out.array(file.columns | std::views::filter(known), [&](const ColumnStats& column) {
    out.integer(column.id);
    if constexpr (std::is_same_v<T, int64_t>) {
      out.integer((column.*statistic).value_or(0));
    } else {
      out.bytes((column.*statistic).value_or(""));
    }
  });
}

void encode_file(Encoder& out, int version, const std::vector<Type>& types, const DataFile& file) {
  const auto integers = [&](const std::vector<int64_t>& numbers) {
    if (out.present(!numbers.empty())) out.array(numbers, [&](int64_t n) { out.integer(n); });
  };
  if (version > 1) out.integer(static_cast<int>(file.content));
  out.bytes(file.path);
  out.bytes(file.format);
  for (const auto& [type, value] : std::views::zip(types, file.partition)) {
    encode_partition_value(out, type, value);
  }
  out.integer(file.record_count);
  out.integer(file.size_bytes);
  if (version == 1) out.integer(64 << 20);  // Required, and read by nobody.
  for (const auto count :
       {&ColumnStats::bytes, &ColumnStats::values, &ColumnStats::nulls, &ColumnStats::nans}) {
    encode_stats(out, file, count);
  }
  encode_stats(out, file, &ColumnStats::lower);
  encode_stats(out, file, &ColumnStats::upper);
  out.optional_bytes(file.key_metadata);
  integers(file.split_offsets);
  if (version > 1) integers(file.equality_ids);
  out.optional_integer(file.sort_order_id);
  if (version > 1) out.optional_bytes(file.referenced_data_file);
  if (version > 2) {
    out.optional_integer(file.first_row_id);
    out.optional_integer(file.content_offset);
    out.optional_integer(file.content_size);
  }
}

Json entry_schema(int version, Json file) {
  Json fields = Json::array({required("status", 0, "int")});
  if (version == 1) {
    fields.push_back(required("snapshot_id", 1, "long"));
  } else {
    fields.push_back(optional("snapshot_id", 1, "long"));
    fields.push_back(optional("sequence_number", 3, "long"));
    fields.push_back(optional("file_sequence_number", 4, "long"));
  }
  fields.push_back(required("data_file", 2, std::move(file)));
  return record("manifest_entry", fields);
}

void encode_entry(Encoder& out, int version, const std::vector<Type>& types,
                  const ManifestEntry& entry) {
  out.integer(static_cast<int>(entry.status));
  if (version == 1) {
    out.integer(entry.snapshot_id);
  } else {
    // New files inherit their numbers from the manifest list.
    const bool added = entry.status == Status::Added;
    out.optional_integer(entry.snapshot_id);
    out.optional_integer(added && entry.inherits_sequence_number
                             ? std::nullopt
                             : std::optional(entry.sequence_number));
    out.optional_integer(added ? std::nullopt : entry.file_sequence_number);
  }
  encode_file(out, version, types, entry.file);
}

PartitionSummary summarise(std::span<const ManifestEntry> entries, size_t at, const Type& type) {
  PartitionSummary summary{.has_nan = false};
  Value lowest;
  Value highest;
  for (const ManifestEntry& entry : entries) {
    const Value& value = entry.file.partition[at];
    if (is_null(value) || type.kind == Kind::Unknown) {
      summary.has_null = true;
    } else if (is_nan(value)) {
      summary.has_nan = true;
    } else {
      if (is_null(lowest) || value < lowest) lowest = value;
      highest = std::max(highest, value);
    }
  }
  if (is_null(lowest)) return summary;
  if (lowest == Value(0.0)) lowest = -0.0;
  if (highest == Value(0.0)) highest = 0.0;
  summary.lower = to_bytes(type, lowest);
  summary.upper = to_bytes(type, highest);
  return summary;
}

Json list_schema(int version) {
  const auto count =
      version == 1 ? optional : +[](std::string_view name, int id, const Json& type) {
        return required(name, id, type);
      };
  Json fields = {required("manifest_path", 500, "string"), required("manifest_length", 501, "long"),
                 required("partition_spec_id", 502, "int")};
  if (version > 1) {
    fields.push_back(required("content", 517, "int"));
    fields.push_back(required("sequence_number", 515, "long"));
    fields.push_back(required("min_sequence_number", 516, "long"));
  }
  fields.push_back(required("added_snapshot_id", 503, "long"));
  fields.push_back(count("added_files_count", 504, "int"));
  fields.push_back(count("existing_files_count", 505, "int"));
  fields.push_back(count("deleted_files_count", 506, "int"));
  fields.push_back(count("added_rows_count", 512, "long"));
  fields.push_back(count("existing_rows_count", 513, "long"));
  fields.push_back(count("deleted_rows_count", 514, "long"));
  const Json summary = record(
      "r508", {required("contains_null", 509, "boolean"), optional("contains_nan", 518, "boolean"),
               optional("lower_bound", 510, "bytes"), optional("upper_bound", 511, "bytes")});
  fields.push_back(optional("partitions", 507, list(508, summary)));
  fields.push_back(optional("key_metadata", 519, "bytes"));
  if (version > 2) fields.push_back(optional("first_row_id", 520, "long"));
  return record("manifest_file", fields);
}

void encode_manifest_file(Encoder& out, int version, const ManifestFile& manifest) {
  out.bytes(manifest.path);
  out.integer(manifest.length);
  out.integer(manifest.spec_id.value_or(0));
  if (version > 1) {
    out.integer(manifest.holds_deletes ? 1 : 0);
    out.integer(manifest.sequence_number);
    out.integer(manifest.min_sequence_number);
  }
  out.integer(manifest.added_snapshot_id);
  for (const auto& counts : {manifest.files, manifest.rows}) {
    for (const Status status : {Status::Added, Status::Existing, Status::Deleted}) {
      if (version == 1) out.present(true);
      out.integer(counts[static_cast<size_t>(status)].value_or(0));
    }
  }
  // An empty list would tell readers of a partitioned manifest that it has no partition fields.
  if (out.present(!manifest.partitions.empty())) {
    out.array(manifest.partitions, [&](const PartitionSummary& summary) {
      out.boolean(summary.has_null);
      if (out.present(summary.has_nan.has_value())) out.boolean(summary.has_nan == true);
      out.optional_bytes(summary.lower);
      out.optional_bytes(summary.upper);
    });
  }
  out.optional_bytes(manifest.key_metadata);
  if (version > 2) out.optional_integer(manifest.first_row_id);
}

// A schema that has every source column of the spec, which readers bind the spec to.
const Schema& schema_for(const TableMetadata& table, const PartitionSpec& spec, const Schema& own) {
  const auto covers = [&](const Schema& schema) {
    return std::ranges::none_of(spec.fields, [&](const PartitionField& field) {
      return path_to(schema.fields, field.source_id).empty();
    });
  };
  const auto other = std::ranges::find_if(table.schemas.rbegin(), table.schemas.rend(), covers);
  return covers(own) || other == table.schemas.rend() ? own : *other;
}

std::map<std::string, std::string> manifest_header(int version, const Schema& schema,
                                                   const PartitionSpec& spec, bool holds_deletes) {
  return {{"schema", dump_json(to_json(schema))},
          {"schema-id", std::to_string(schema.id)},
          {"partition-spec", dump_json(to_json(spec).at("fields"))},
          {"partition-spec-id", std::to_string(spec.id)},
          {"format-version", std::to_string(version)},
          {"content", holds_deletes ? "deletes" : "data"}};
}

}  // namespace

ManifestFile write_manifest(Storage& storage, const std::string& path, const TableMetadata& table,
                            const Snapshot& snapshot, std::span<const ManifestEntry> entries) {
  const int version = table.format_version;
  const PartitionSpec& spec = table.spec(entries.front().file.spec_id);
  const Schema& schema =
      schema_for(table, spec, table.schema(snapshot.schema_id.value_or(table.current_schema_id)));
  // Readers decode the values with the types of the schema, which another branch may have widened.
  std::vector<Type> types = table.partition_types(spec);
  for (const auto& [field, type] : std::views::zip(spec.fields, types)) {
    if (const auto source = path_to(schema.fields, field.source_id); !source.empty()) {
      type = field.transform.result_type(source.back()->type);
    }
  }

  ManifestFile manifest{.path = path,
                        .spec_id = spec.id,
                        .holds_deletes = entries.front().file.content != Content::Data,
                        .sequence_number = snapshot.sequence_number,
                        .min_sequence_number = snapshot.sequence_number,
                        .added_snapshot_id = snapshot.id,
                        .files = {0, 0, 0},
                        .rows = {0, 0, 0}};
  for (const ManifestEntry& entry : entries) {
    const auto status = static_cast<size_t>(entry.status);
    manifest.files[status] = manifest.files[status].value_or(0) + 1;
    manifest.rows[status] = manifest.rows[status].value_or(0) + entry.file.record_count;
    if (entry.status == Status::Existing || !entry.inherits_sequence_number) {
      manifest.min_sequence_number = std::min(manifest.min_sequence_number, entry.sequence_number);
    }
  }
  for (size_t at = 0; at < types.size(); ++at) {
    manifest.partitions.push_back(summarise(entries, at, types[at]));
  }

  const std::string bytes = avro::write_container(
      entry_schema(version, file_schema(version, spec, types)),
      manifest_header(version, schema, spec, manifest.holds_deletes), entries.size(),
      [&](Encoder& out, size_t i) { encode_entry(out, version, types, entries[i]); });
  storage.write(path, bytes);
  manifest.length = std::ssize(bytes);
  return manifest;
}

ManifestFile write_note_manifest(Storage& storage, const std::string& path,
                                 const TableMetadata& table, const Snapshot& snapshot,
                                 const std::string& note) {
  const int version = table.format_version;
  const PartitionSpec& spec = table.spec(table.default_spec_id);
  auto header = manifest_header(version, table.current_schema(), spec, false);
  header[kNoteHeader] = note;
  const std::string bytes = avro::write_container(
      entry_schema(version, file_schema(version, spec, table.partition_types(spec))),
      std::move(header), 0, {});
  storage.write(path, bytes);
  return {.path = path,
          .length = std::ssize(bytes),
          .spec_id = spec.id,
          .sequence_number = snapshot.sequence_number,
          .min_sequence_number = snapshot.sequence_number,
          .added_snapshot_id = snapshot.id,
          .files = {0, 0, 0},
          .rows = {0, 0, 0},
          .first_row_id = snapshot.first_row_id};
}

void write_manifest_list(Storage& storage, int format_version, const Snapshot& snapshot,
                         std::span<const ManifestFile> manifests) {
  std::map<std::string, std::string> header{
      {"snapshot-id", std::to_string(snapshot.id)},
      {"parent-snapshot-id", snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null"},
      {"format-version", std::to_string(format_version)}};
  if (format_version > 1) header["sequence-number"] = std::to_string(snapshot.sequence_number);
  if (snapshot.first_row_id) header["first-row-id"] = std::to_string(*snapshot.first_row_id);
  storage.write(snapshot.manifest_list,
                avro::write_container(list_schema(format_version), std::move(header),
                                      manifests.size(), [&](Encoder& out, size_t i) {
                                        encode_manifest_file(out, format_version, manifests[i]);
                                      }));
}

}  // namespace reble
