#include "engine/duckdb/file_layout.h"

#include <format>
#include <map>
#include <ranges>

#include "engine/duckdb/sql_text.h"

namespace reble::duck {
namespace {

// One element of a Parquet schema, with its children.
struct Element {
  std::string name;
  int id = -1;
  bool repeated = false;
  std::string annotation;
  std::string leaf_type;
  std::vector<Element> children;
};

// A footer lists the elements depth first.
Element read_element(const Json& flat, size_t& next) {
  if (next >= flat.size()) throw Error("a Parquet file has an invalid schema");
  const Json& row = flat[next++];
  Element element{.name = row.at("name"),
                  .id = optional_member<int>(row, "field_id").value_or(-1),
                  .repeated = row.at("repetition_type") == "REPEATED",
                  .annotation = optional_member<std::string>(row, "converted_type").value_or(""),
                  .leaf_type = optional_member<std::string>(row, "duckdb_type").value_or("")};
  for (int left = optional_member<int>(row, "num_children").value_or(0); left > 0; --left) {
    element.children.push_back(read_element(flat, next));
  }
  return element;
}

FileField to_field(const Element& element);

// The field that the element would be if it were not repeated.
FileField to_single_field(const Element& element) {
  FileField field{.name = element.name, .id = element.id};
  if (element.children.empty() || element.leaf_type == "VARIANT") {
    field.kind = Kind::Other;
    field.leaf_type = element.leaf_type;
    return field;
  }
  const Element& inner = element.children.front();
  const bool wraps = element.children.size() == 1 && inner.repeated;
  if (wraps && inner.children.size() == 2 &&
      (element.annotation.starts_with("MAP") || inner.annotation == "MAP_KEY_VALUE")) {
    field.kind = Kind::Map;
    field.fields = {to_field(inner.children[0]), to_field(inner.children[1])};
  } else if (wraps && element.annotation == "LIST") {
    // Older writers repeat the element itself instead of a wrapper around it.
    const bool is_wrapper = inner.children.size() == 1 && inner.name != "array" &&
                            inner.name != element.name + "_tuple";
    field.kind = Kind::List;
    field.fields = {is_wrapper ? to_field(inner.children[0]) : to_single_field(inner)};
  } else {
    for (const Element& child : element.children) field.fields.push_back(to_field(child));
  }
  return field;
}

FileField to_field(const Element& element) {
  if (!element.repeated) return to_single_field(element);
  return {.name = element.name,
          .id = element.id,
          .kind = Kind::List,
          .fields = {to_single_field(element)}};
}

FileField presented(const Field& column) {
  const Type& type = column.type;
  FileField field{column.name, column.id, type.nested() ? type.kind : Kind::Other};
  if (!type.nested()) field.leaf_type = type.kind == Kind::Other ? type.text() : sql::type(type);
  for (const Field& part : type.fields) field.fields.push_back(presented(part));
  return field;
}

std::vector<FileGroup> groups_of_row_files(Connection& connection, const Strings& paths) {
  std::vector<FileGroup> groups;
  std::vector<formats::RowFiles> files;
  for (const auto& [position, path] : std::views::enumerate(paths)) {
    const auto found = connection.row_files().find(path);
    if (found == connection.row_files().end()) continue;
    const Fields& columns = found->second->columns;
    const auto group = std::ranges::find_if(files,
                                            [&](const formats::RowFiles& others) {
                                              return others.front()->columns == columns;
                                            }) -
                       files.begin();
    if (group == std::ssize(groups)) {
      files.emplace_back();
      groups.emplace_back(columns | std::views::transform(presented) |
                          std::ranges::to<std::vector>());
    }
    files[group].push_back(found->second);
    groups[group].files.push_back(position);
  }
  for (auto [group, its_files] : std::views::zip(groups, files))
    group.reader = connection.call_sql(std::move(its_files));
  return groups;
}

using Layouts = std::map<std::string, std::shared_ptr<const Json>, std::less<>>;

void read_layouts(Connection& connection, const Strings& quoted_paths, Layouts& layouts) {
  const auto remember = [&](const Json& path, const std::shared_ptr<const Json>& layout) {
    const auto entry = layouts.find(path.get_ref<const std::string&>());
    if (entry == layouts.end())
      throw Error(std::format("{} is not a file of the table", dump_json(path)));
    connection.footers().layouts.remember(entry->first, entry->second = layout);
  };
  const std::string element =
      "struct_pack(name, field_id, repetition_type, converted_type, duckdb_type, num_children)";
  // Planning the grouping costs more than it saves for one file.
  if (quoted_paths.size() == 1) {
    std::map<int64_t, Json> elements;
    const auto rows = connection.rows(std::format(
        "SELECT file_name, column_id, {} FROM parquet_schema({})", element, quoted_paths[0]));
    for (const Json& row : rows) elements[row[1]] = row[2];
    if (!rows.empty())
      remember(rows[0][0], std::make_shared<Json>(elements | std::views::values |
                                                  std::ranges::to<std::vector>()));
    return;
  }
  for (const Json& row :
       connection.rows(std::format("SELECT layout, list(file_name) FROM (SELECT file_name, list({} "
                                   "ORDER BY column_id ASC) AS layout "
                                   "FROM parquet_schema([{}]) GROUP BY file_name) GROUP BY layout",
                                   element, join(quoted_paths)))) {
    const auto layout = std::make_shared<const Json>(row[0]);
    for (const Json& path : row[1]) remember(path, layout);
  }
}

// A name in another case counts only if none of the file's columns has the mapping's own spelling.
const Json* mapped_entry(const Json& mapping, std::string_view name,
                         const std::vector<FileField>& siblings) {
  const Json* other_case = nullptr;
  for (const Json& entry : mapping) {
    for (const Json& known : member(entry, "names")) {
      if (known == name) return &entry;
      if (known.is_string() && same_name(known.get<std::string>(), name) &&
          !std::ranges::contains(siblings, known.get<std::string>(), &FileField::name))
        other_case = &entry;
    }
  }
  return other_case;
}

}  // namespace

void naming_damaged_file(Connection& connection, const Strings& paths,
                         const std::function<void()>& work) {
  try {
    work();
  } catch (const SqlError& error) {
    const std::string_view message = error.what();
    if (!error.may_be_damage() ||
        std::ranges::any_of(paths, [&](const std::string& path) { return message.contains(path); }))
      throw;
    for (const std::string& path : paths) {
      if (connection.row_files().contains(path)) continue;
      try {
        connection.rows(std::format(
            "SELECT max(hash(COLUMNS(*))) FROM read_parquet({}, hive_partitioning = false)",
            sql::path(path)));
      } catch (const SqlError& damage) {
        if (!damage.may_be_damage()) continue;
        throw Error(std::format("cannot read {}: {}", path, damage.what()),
                    "restore the file, or roll the table back");
      }
    }
    throw;
  }
}

std::vector<FileGroup> group_by_layout(Connection& connection, const Strings& paths) {
  Layouts layouts;
  Strings unknown;
  for (const std::string& path : paths) {
    if (connection.row_files().contains(path)) continue;
    const auto [entry, is_new] =
        layouts.try_emplace(path, connection.footers().layouts.find(path).value_or(nullptr));
    if (is_new && !entry->second) unknown.push_back(sql::path(path));
  }
  if (!unknown.empty())
    naming_damaged_file(connection, paths, [&] { read_layouts(connection, unknown, layouts); });

  std::vector<FileGroup> groups;
  std::vector<const Json*> group_layouts;
  for (const auto& [position, path] : std::views::enumerate(paths)) {
    if (!layouts.contains(path)) continue;
    const Json* layout = layouts.at(path).get();
    if (layout == nullptr) throw Error(std::format("the data file {} is missing", path));
    const auto group = std::ranges::find_if(group_layouts,
                                            [&](const Json* other) {
                                              return other == layout || *other == *layout;
                                            }) -
                       group_layouts.begin();
    if (group == std::ssize(groups)) {
      group_layouts.push_back(layout);
      size_t next = 0;
      groups.emplace_back(read_element(*layout, next).children | std::views::transform(to_field) |
                          std::ranges::to<std::vector>());
    }
    groups[group].files.push_back(position);
  }
  groups.append_range(groups_of_row_files(connection, paths));
  std::ranges::sort(groups, {}, &FileGroup::files);
  return groups;
}

void apply_name_mapping(std::vector<FileField>& fields, const Json& mapping) {
  for (FileField& field : fields) {
    const Json* entry = mapped_entry(mapping, field.name, fields);
    if (entry == nullptr) continue;
    const Json& id = member(*entry, "field-id");
    if (id.is_number_integer()) field.id = id;
    if (field.kind == Kind::List) field.fields[0].name = "element";
    if (field.kind == Kind::Map) {
      field.fields[0].name = "key";
      field.fields[1].name = "value";
    }
    apply_name_mapping(field.fields, member(*entry, "fields"));
  }
}

std::string read_group_sql(const FileGroup& group, const Strings& paths) {
  if (!group.reader.empty()) return group.reader + " AS f";
  Strings quoted;
  for (const size_t file : group.files) quoted.push_back(sql::path(paths[file]));
  // Without can_have_nan DuckDB skips row groups whose bounds leave their NaNs out.
  return std::format("read_parquet([{}], hive_partitioning = false, can_have_nan = true) AS f({})",
                     join(quoted), sql::numbered("c", group.columns.size()));
}

}  // namespace reble::duck
