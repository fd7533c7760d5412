#pragma once

#include <functional>
#include <mutex>

#include "project/git.h"
#include "project/sql_files/loader.h"

namespace reble {

// The models as they were before this change, by git's account. Read when first asked for.
// Thread-safe.
class GitBaseline {
 public:
  // `checkout` gives null where there is no git.
  GitBaseline(ModelReader& reader, std::function<const GitCheckout*()> checkout,
              ProjectFolders folders);

  // HEAD's id. Empty where there is none.
  std::string commit();

  // False too when git cannot tell. A new file counts as edited.
  bool shows_edit(const Model& model);
  // Where this history left the main branch.
  std::optional<ModelVersion> version_before(const Model& model);

  // Whether the model's file, and those of the checkout that it reads, are as HEAD has them. Empty
  // when git does not look after it.
  std::optional<bool> is_committed(const Model& model);
  // Whether a file or pattern that a model reads comes with the checkout, as opposed to data that
  // arrives by other ways.
  bool is_in_checkout(const std::string& pattern);

  // True too when git does not look after reble.yml.
  bool has_committed_settings();
  // The files whose committed checks an uncommitted edit changes or removes: the files of checks,
  // and these models'.
  Strings checks_lifted(const std::vector<const Model*>& models);

  // Whether any commit up to HEAD had a model of that name. Empty when git cannot tell.
  std::optional<bool> ever_had(const std::string& name);
  // The same for a header of this model that matches.
  std::optional<bool> ever_declared(const Model& model,
                                    const std::function<bool(const Declaration&)>& matches);
  // Whether a commit up to HEAD wrote that version of the model, after any that wrote the one
  // which it `replaced`. Empty when git cannot tell.
  std::optional<bool> has_taken_in(const Model& model, const ModelVersion& version,
                                   const std::optional<ModelVersion>& replaced);

  // Earlier SQL of a model, under today's settings. Empty if it cannot be read.
  std::optional<Model> read_earlier(std::string_view sql, const std::string& name);

 private:
  void load();
  void load_history();
  bool looks_after(const Model& model);  // Not so for a seed that git ignores.
  bool is_clean(const std::filesystem::path& tracked);
  std::optional<Model> try_to_read(std::string_view sql, const std::string& file);

  ModelReader& reader_;
  std::function<const GitCheckout*()> checkout_;
  ProjectFolders folders_;
  std::mutex mutex_;
  bool loaded_ = false;
  bool known_ = false;
  std::map<std::string, std::string> sources_;             // By model name in lower case.
  std::optional<std::map<std::string, Strings>> history_;  // Likewise, oldest first.
  bool has_whole_history_ = false;
  std::optional<Strings> uncommitted_;
};

}  // namespace reble
