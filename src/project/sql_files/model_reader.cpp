#include "project/sql_files/model_reader.h"

#include <format>

#include "base/error.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/printable.h"
#include "base/unicode.h"
#include "base/version.h"
#include "project/project_query.h"
#include "project/sql_files/header.h"

namespace reble {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Filter, op, column, literal, literal_kind, parts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(QueryFacts, tables, shape, columns_vary, names, reads_any_column,
                                   untracked, clock, files, unversioned, minds_order, filters,
                                   translation, obstacle, untested)

namespace {

// The first line of the cache. It ties the rest to this build, and shows any damage.
std::string cache_stamp(std::string_view body) {
  return std::format("{} {} {}", kVersion, kQueryFactsVersion, sha256_hex(body));
}

}  // namespace

std::vector<fs::path> find_files(const fs::path& folder, bool (*is_wanted)(const fs::path&)) {
  std::vector<fs::path> files;
  try {
    if (!fs::is_directory(folder)) return files;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
    for (; entry != fs::end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) entry.disable_recursion_pending();
      if (is_wanted(entry->path()) && !entry->is_directory()) files.push_back(entry->path());
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(Exit::BadModel,
                std::format("cannot list {}: {}", folder.string(), error.code().message()));
  }
  for (const fs::path& file : files) {
    // The catalog would store another name than the one that is looked up.
    if (!is_utf8(file.filename().string()))
      throw Error(Exit::BadModel, std::format("the name of {} is not UTF-8", file.string()),
                  "rename the file");
  }
  std::ranges::sort(files);
  return files;
}

bool is_model_file(const fs::path& path) {
  // Editors and macOS leave hidden files with the same ending.
  return same_name(path.extension().string(), ".sql") && !path.filename().string().starts_with('.');
}

ModelReader::ModelReader(Engine& engine, fs::path cache_file)
    : engine_(engine),
      cache_file_(std::move(cache_file)),
      settings_(engine.options().settings_that_shape_rows()) {
  if (engine.options().dialect != kDuckDbDialect)
    settings_ += "dialect=" + engine.options().dialect;
  try {
    const std::string text = read_file(cache_file_);
    const std::string_view body = std::string_view(text).substr(text.find('\n') + 1);
    if (text.starts_with(cache_stamp(body))) nlohmann::json::parse(body).get_to(cache_);
  } catch (const std::exception&) {
    cache_.clear();
  }
}

Model ModelReader::read(std::string_view bytes, const std::string& file) {
  std::string text;
  try {
    text = decode_text(bytes);
  } catch (const Error& error) {
    throw Error(Exit::BadModel, std::format("{}: {}", file, error.what()), error.hint());
  }
  Model model{parse_header(text, file)};
  const std::string source_hash = sha256_hex(text + settings_);
  if (!cache_.contains(source_hash)) {
    cache_[source_hash] = analyse_text(engine_, text, file);
    parsed_any_ = true;
  }
  model.facts = cache_.at(source_hash);
  model.query = query_of(std::move(text), file, model.facts);
  model.version = {sha256_hex(model.facts.shape + model.shape() + settings_), source_hash};
  return model;
}

std::vector<Model> ModelReader::read_folder(const fs::path& folder, const fs::path& root) {
  std::vector<Model> models;
  for (const fs::path& file : find_sql_files(folder)) {
    const Model& model = models.emplace_back(read(read_file(file), file.lexically_relative(root)));
    refuse_header_slips(model.query.as_written(), model.query.origin);
  }
  if (parsed_any_) save_cache(models);
  return models;
}

void ModelReader::save_cache(const std::vector<Model>& models) const {
  nlohmann::json current = nlohmann::json::object();
  for (const Model& model : models) current[model.version.source_hash] = model.facts;
  const std::string body = current.dump();
  try {
    write_file(cache_file_, cache_stamp(body) + "\n" + body);
  } catch (const Error&) {
    return;  // A read-only project parses each time.
  }
}

}  // namespace reble
