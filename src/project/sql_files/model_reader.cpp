#include "project/sql_files/model_reader.h"

#include <atomic>
#include <format>

#include "base/error.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/printable.h"
#include "base/threads.h"
#include "project/cache_file.h"
#include "project/project_query.h"
#include "project/sql_files/header.h"
#include "project/sql_files/sql_file.h"

namespace reble {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ParsedModel, facts, expansion, uses)

namespace {

// An edited model is compared with its earlier text, which would otherwise start the engine.
constexpr size_t kMostEarlierParses = 16;

ParsedModel parsed_from(ReadQuery read, const DefinitionList& mentioned, const std::string& file) {
  ParsedModel parsed{.facts = std::move(read.facts), .is_private = read.lacks_values};
  for (const DefinitionPtr& used : read.uses) {
    // Without the engine, nothing would show that the model has to be read again.
    if (!std::ranges::contains(mentioned, used))
      throw Error(Exit::BadModel,
                  std::format("{}:1: the name of the {} {} is put together from parts", file,
                              name_of(used->kind), used->name),
                  "write the name whole");
    parsed.uses.push_back(used->key());
  }
  if (!read.uses.empty()) parsed.expansion = std::move(read.query.sql);
  return parsed;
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
  if (const std::string body = read_cache(cache_file_); !body.empty()) {
    try {
      nlohmann::json::parse(body).get_to(cache_);
    } catch (const nlohmann::json::exception&) {
      cache_.clear();
    }
  }
}

Model ModelReader::read(std::string_view bytes, const std::string& file,
                        const Definitions& definitions) {
  std::string text = sql_text(bytes, file);
  Model model{parse_header(text, file)};
  // An inline model may be read by one of the kind by_time.
  const bool keeps_interval = model.time || model.kind == ModelKind::Inline;
  const DefinitionList mentioned = definitions.mentioned_in(text);
  std::string namesakes;
  for (const DefinitionPtr& one : mentioned) namesakes += one->namesakes;
  const std::string key = sha256_hex(text + settings_ + digest_of(mentioned) + namesakes);
  const bool may_be_secret = std::ranges::any_of(mentioned, &Definition::is_secret);
  std::unique_lock lock(mutex_);
  current_.insert(key);
  if (!cache_.contains(key)) {
    lock.unlock();
    ParsedModel fresh =
        parsed_from(read_query(engine_, definitions, text, file, keeps_interval), mentioned, file);
    lock.lock();
    has_news_ |= !fresh.is_private && !may_be_secret;
    cache_.try_emplace(key, std::move(fresh));
  }
  cache_.at(key).is_private |= may_be_secret;
  const ParsedModel& parsed = cache_.at(key);
  lock.unlock();
  model.facts = parsed.facts;
  for (const DefinitionPtr& used : mentioned) {
    if (std::ranges::binary_search(parsed.uses, used->key())) model.uses.push_back(used);
  }
  model.version = {sha256_hex(model.facts.shape + model.shape() + settings_),
                   mentioned.empty() ? key : sha256_hex(text + settings_ + digest_of(model.uses))};
  if (model.uses.empty()) {
    model.query = query_of(std::move(text), file, model.facts);
  } else {
    model.query = expanded_query(engine_, {text, file, keeps_interval}, parsed.expansion,
                                 model.uses, model.facts);
    model.unexpanded = std::move(text);
  }
  return model;
}

void ModelReader::check_macros_once(const Definitions& definitions) {
  DefinitionList macros = definitions.all(Definition::Kind::Macro);
  macros.append_range(definitions.all(Definition::Kind::TableMacro));
  if (macros.empty()) return;
  const std::string key = digest_of(macros);
  if (!cache_.contains(key)) check_macros(engine_, definitions);
  has_news_ |= cache_.try_emplace(key).second;
  current_.insert(key);
}

std::vector<Model> ModelReader::read_folder(const fs::path& folder, const fs::path& root,
                                            const Definitions& definitions) {
  check_macros_once(definitions);
  const std::vector<fs::path> files = find_sql_files(folder);
  std::vector<Model> models(files.size());
  // Whichever thread meets an error first, that of the first file is shown.
  std::vector<std::exception_ptr> errors(files.size());
  std::atomic<size_t> failed = files.size();
  parallel_for(files.size(), [&](size_t i) {
    if (i > failed) return;
    try {
      models[i] = read(read_sql_bytes(files[i]), files[i].lexically_relative(root), definitions);
      refuse_header_slips(models[i].text(), models[i].query.origin);
    } catch (const Error&) {
      errors[i] = std::current_exception();
      failed = i;
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  if (std::exchange(has_news_, false)) save_cache();
  return models;
}

void ModelReader::save_cache() const {
  const bool keeps_earlier = cache_.size() <= current_.size() + kMostEarlierParses;
  nlohmann::json kept = nlohmann::json::object();
  for (const auto& [key, parsed] : cache_) {
    // An earlier expansion may hold a value that has since been made a secret.
    const bool is_wanted = current_.contains(key) || (keeps_earlier && parsed.uses.empty());
    if (is_wanted && !parsed.is_private) kept[key] = parsed;
  }
  write_cache(cache_file_, kept.dump());
}

}  // namespace reble
