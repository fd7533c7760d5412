#include "commands/layout_config.h"

#include <format>

#include "base/spelling.h"
#include "migrations/ddl/types.h"

namespace reble {
namespace {

// A mapping in reble.yml whose keys the user chooses, and which may so have dots in them.
class Section {
 public:
  Section(const ConfigTree& tree, std::string key, const Json& value)
      : tree_(tree), key_(std::move(key)), value_(value) {}

  [[nodiscard]] Error invalid(const std::string& problem, std::string hint = {}) const {
    return tree_.invalid(key_, problem, std::move(hint));
  }
  [[nodiscard]] std::string place() const { return std::string(trim(invalid("").what())); }
  [[nodiscard]] bool is_mapping() const { return value_.is_object(); }

  [[nodiscard]] std::vector<std::pair<std::string, Section>> entries() const {
    if (!value_.is_object() && !value_.is_null()) throw invalid("must hold keys, not a value");
    std::vector<std::pair<std::string, Section>> found;
    for (const auto& [name, value] : value_.items())
      found.emplace_back(lower(name), Section(tree_, key_ + "." + lower(name), value));
    return found;
  }

  [[nodiscard]] std::string text() const {
    if (value_.is_structured()) throw invalid("must be a single value");
    return value_.is_null() ? "" : std::string(trim(value_.get<std::string>()));
  }

  [[nodiscard]] Strings names() const {
    if (value_.is_object()) throw invalid("must be a list of names");
    Strings found;
    for (const Json& item : value_)
      found.append_range(split_list(Section(tree_, key_, item).text()));
    return found;
  }

 private:
  const ConfigTree& tree_;
  std::string key_;
  const Json& value_;
};

std::string read_namespace(const Section& section) {
  std::string space = section.text();
  if (!can_be_namespace(space))
    throw section.invalid(std::format("cannot be '{}'", space), "name a namespace, without '/'");
  return space;
}

std::string read_description(const Section& section) {
  std::string text = section.text();
  if (text.size() > kMaxDescriptionBytes)
    throw section.invalid(
        std::format("may have {} bytes at most", with_commas(kMaxDescriptionBytes)));
  return text;
}

Type read_column_type(const Section& section) {
  const std::string given = section.text();
  try {
    ddl::Cursor cursor(given, "");
    Type type = ddl::parse_type(cursor, ddl::Dialect::Iceberg);
    if (!cursor.at_end()) throw cursor.expected("the end of the type");
    return type;
  } catch (const Error& error) {
    throw section.invalid(std::format("is no type: {}", error.what()),
                          "write one such as string, long, date or \"decimal(9, 2)\", in quotes if "
                          "it has a comma");
  }
}

void read_seed_column(const std::string& name, const Section& column, SeedSettings& seed) {
  if (!column.is_mapping()) {
    seed.types.push_back({.name = name, .type = read_column_type(column)});
    return;
  }
  for (const auto& [key, value] : column.entries()) {
    if (key == "type") {
      seed.types.push_back({.name = name, .type = read_column_type(value)});
    } else if (key != "description") {
      throw value.invalid(
          "is an unknown key",
          "a column has a type and a description; put a text with a comma in quotes");
    } else if (!value.text().empty()) {
      seed.column_descriptions[name] = read_description(value);
    }
  }
}

SeedSettings read_seed_settings(const Section& section) {
  SeedSettings seed{.place = section.place()};
  for (const auto& [key, value] : section.entries()) {
    if (key == "key") {
      seed.key = value.names();
    } else if (key == "tags") {
      seed.tags = value.names();
    } else if (key == "description") {
      seed.description = read_description(value);
    } else if (key == "columns") {
      for (const auto& [name, column] : value.entries()) read_seed_column(name, column, seed);
    } else if (key == "header_line") {
      seed.header_line = parse_number<int64_t>(value.text());
      if (seed.header_line.value_or(0) < 1) throw value.invalid("must be a line's number, from 1");
    } else if (key == "quotes") {
      seed.quotes = lower(value.text());
      if (seed.quotes != "csv" && seed.quotes != "none") throw value.invalid("must be csv or none");
    } else if (key == "keep_empty_rows") {
      const auto keeps = parse_flag(value.text());
      if (!keeps) throw value.invalid("must be true or false");
      seed.keeps_empty_rows = *keeps;
    } else {
      throw value.invalid("is an unknown key",
                          "a seed has key, columns, description, tags, "
                          "header_line, quotes and keep_empty_rows");
    }
  }
  return seed;
}

// The folders within those of models and seeds, as Placement spells them.
std::set<std::string> existing_folders(const ProjectFolders& folders) {
  std::set<std::string> found;
  for (const fs::path& top : {folders.models, folders.seeds.path}) {
    std::error_code problem;
    for (fs::recursive_directory_iterator entry(top, problem); !problem && entry != fs::end(entry);
         entry.increment(problem)) {
      if (std::error_code ignored; entry->is_directory(ignored))
        found.insert(lower(entry->path().lexically_relative(top).string()));
    }
  }
  return found;
}

void read_namespaces(const Section& section, ProjectFolders& folders) {
  const auto entries = section.entries();
  if (entries.empty()) return;
  const std::set<std::string> existing = existing_folders(folders);
  const std::string top =
      lower(trim(folders.models.lexically_relative(folders.root).string(), "/")) + "/";
  Properties& by_folder = folders.placement.by_folder;
  std::vector<std::pair<std::string, const Section*>> missing;
  for (const auto& [given, value] : entries) {
    std::string folder(
        trim(fs::path(replace_all(given, "\\", "/")).lexically_normal().string(), "/"));
    if (!existing.contains(folder) && folder.starts_with(top)) folder.erase(0, top.size());
    if (folder == ".") folder.clear();
    if (!by_folder.try_emplace(folder, read_namespace(value)).second)
      throw value.invalid("names a folder for the second time");
    if (!folder.empty() && !existing.contains(folder)) missing.emplace_back(folder, &value);
  }
  // After a slip, the folder's tables would land in the default namespace.
  for (const auto& [folder, value] : missing) {
    for (const std::string& other : existing) {
      if (!by_folder.contains(other) &&
          (is_near_miss(folder, other) || other.ends_with("/" + folder)))
        throw value->invalid(std::format("names no folder; did you mean {}?", other),
                             "correct or remove it");
    }
  }
}

}  // namespace

void read_layout(ConfigTree& tree, Config& config) {
  const auto section = [&](const std::string& key) { return Section(tree, key, tree.get(key)); };
  ProjectFolders& folders = config.folders;
  folders.placement = {config.branching.space,
                       find_catalog_type(config.catalog.at("type"))->lowers_namespaces};
  SeedFolder& seeds = folders.seeds;
  seeds.path = (config.root / tree.text("seeds.path", "seeds")).lexically_normal();
  seeds.engine_settings = config.engine.settings_that_shape_rows();
  if (!tree.text("seeds.namespace").empty())
    seeds.space = read_namespace(section("seeds.namespace"));
  for (const auto& [name, settings] : section("seeds.tables").entries())
    seeds.settings[name] = read_seed_settings(settings);
  read_namespaces(section("namespaces"), folders);
}

}  // namespace reble
