#include "project/seed.h"

#include <format>

#include "base/error.h"
#include "base/ids.h"
#include "base/unicode.h"
#include "project/placement.h"
#include "project/sql_files/model_reader.h"

namespace reble {
namespace {

// No query starts like this.
constexpr std::string_view kSeedMark = "# seed: ";

// The names under which reble.yml may have its settings, the best first.
Strings settings_keys(const std::string& name, const Placement& placement) {
  const TableName table = table_called(lower(name), lower(placement.default_space));
  return {table.text(), table.name};
}

std::string reading_of(const SeedSettings& settings) {
  std::set<std::string> types;
  for (const Field& column : settings.types)
    types.insert(lower(column.name) + " " + column.type.text());
  return std::format(";types={};header_line={};quotes={};keep_empty_rows={}", join(types),
                     settings.header_line.value_or(0), settings.quotes, settings.keeps_empty_rows);
}

// Either would pass for the rows of a table with one column.
void refuse_traces_of_git(std::string_view csv, const std::string& file) {
  if (csv.starts_with("version https://git-lfs."))
    throw Error(Exit::BadModel, file + ":1: this is a Git LFS pointer, and not the file itself",
                "git lfs pull fetches it");
  const size_t mark = csv.starts_with("<<<<<<< ") ? 0 : csv.find("\n<<<<<<< ");
  if (mark != std::string_view::npos && csv.find("\n>>>>>>> ", mark) != std::string_view::npos)
    throw Error(
        Exit::BadModel,
        std::format("{}:{}: a merge conflict is not resolved", file, line_at(csv, mark + 1)),
        "keep the right rows, and remove git's marks");
}

Model read_seed_file(const fs::path& path, const SeedFolder& folder, const Placement& placement,
                     const fs::path& root) {
  const std::string file = path.lexically_relative(root);
  if (!can_be_table_name(path.stem().string()))
    throw Error(Exit::BadModel,
                std::format("{}: '{}' cannot be a seed's name", file, path.stem().string()),
                "name the file after its table, with no further '.' and no _reble at the start");
  const std::string bytes = read_file(path, 0, kMaxSeedBytes + 1);
  if (std::ssize(bytes) > kMaxSeedBytes)
    throw Error(Exit::BadModel,
                std::format("{}: a seed may have {} MiB at most", file, kMaxSeedBytes >> 20),
                "move it out of the folder of seeds, and bring it in with reble load");
  std::string source;
  try {
    source = seed_source(seed_name(path.lexically_relative(folder.path), folder, placement), bytes);
  } catch (const Error& error) {
    throw Error(Exit::BadModel, std::format("{}: {}", file, error.what()), error.hint());
  }
  Model seed = read_seed(std::move(source), file, folder, placement);
  refuse_traces_of_git(csv_of(seed), file);
  return seed;
}

// Types that were meant for a seed must not be lost to a slip in its name, nor reach another.
void refuse_stray_settings(const std::vector<Model>& seeds, const SeedFolder& folder,
                           const Placement& placement) {
  for (const auto& [key, settings] : folder.settings) {
    Strings meant;
    for (const Model& seed : seeds) {
      const Strings keys = settings_keys(seed.name, placement);
      if (std::ranges::contains(keys, key) && !std::ranges::contains(meant, keys.front()))
        meant.push_back(keys.front());
    }
    if (meant.empty())
      throw Error(Exit::BadModel, settings.place + " names no seed",
                  "use the file's name without its ending, or remove the entry");
    if (meant.size() > 1)
      throw Error(Exit::BadModel,
                  std::format("{} could mean {}", settings.place, join(meant, " or ")),
                  "write it with its namespace");
  }
}

}  // namespace

bool is_seed_file(const fs::path& path) {
  const std::string ending = lower(path.extension().string());
  const std::string name = path.filename();
  // Editors and spreadsheets leave such files beside one that is open.
  return (ending == ".csv" || ending == ".tsv") && !name.starts_with('.') &&
         !name.starts_with("~$");
}

std::string seed_name(const fs::path& file, const SeedFolder& folder, const Placement& placement) {
  return placement.name_of(file.stem(), file, folder.space);
}

std::string seed_source(const std::string& name, std::string_view bytes) {
  std::string csv = decode_text(bytes);
  csv.resize(csv.find_last_not_of('\x1A') + 1);
  return std::format("{}{}\n{}{}", kSeedMark, name, csv, csv.ends_with('\n') ? "" : "\n");
}

bool is_seed_source(std::string_view text) { return text.starts_with(kSeedMark); }

std::string_view csv_of(const Model& seed) {
  const std::string_view source = seed.query.source;
  return source.substr(source.find('\n') + 1);
}

Model read_seed(std::string source, const std::string& file, const SeedFolder& folder,
                const Placement& placement) {
  Model seed;
  seed.name = source.substr(kSeedMark.size(), source.find('\n') - kSeedMark.size());
  seed.kind = ModelKind::Seed;
  seed.engine = EngineKind::DuckDb;
  seed.query = {
      .origin = file, .source = std::move(source), .obstacle = "it is a seed, and has no query"};
  for (const std::string& key : settings_keys(seed.name, placement) | std::views::reverse) {
    if (folder.settings.contains(key)) seed.seed = folder.settings.at(key);
  }
  seed.key = seed.seed.key;
  seed.description = seed.seed.description;
  seed.column_descriptions = seed.seed.column_descriptions;
  seed.tags = seed.seed.tags;
  const std::string rest = seed.shape() + reading_of(seed.seed) + folder.engine_settings;
  const std::string csv = sha256_hex(csv_of(seed));
  // Its name is in the text that is recorded, and so in the hash by which that is found.
  seed.version = {sha256_hex(csv + rest), sha256_hex(seed.name + csv + rest)};
  return seed;
}

std::vector<Model> read_seeds(const SeedFolder& folder, const Placement& placement,
                              const fs::path& root) {
  std::vector<Model> seeds;
  for (const fs::path& path : find_files(folder.path, is_seed_file))
    seeds.push_back(read_seed_file(path, folder, placement, root));
  refuse_stray_settings(seeds, folder, placement);
  return seeds;
}

}  // namespace reble
