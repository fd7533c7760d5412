#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <set>

#include "project/git.h"
#include "project/past_project.h"
#include "project/sql_files/loader.h"

namespace reble {

// The models as they were before this change, by git's account. Read when first asked for.
// Thread-safe.
class GitBaseline {
 public:
  // `checkout` gives null where there is no git.
  GitBaseline(ModelReader& reader, std::function<const GitCheckout*()> checkout,
              ProjectFolders folders, PastContext context = {});

  // HEAD's id. Empty where there is none.
  std::string commit();

  // False too when git cannot tell. A new file counts as edited.
  bool shows_edit(const Model& model);
  // Where this history left the main branch.
  std::optional<Model> model_before(const Model& model);
  std::optional<ModelVersion> version_before(const Model& model);

  // Whether the model's file, what it uses, and the files of the checkout that it reads, are as
  // HEAD has them. Empty when git does not look after it.
  std::optional<bool> is_committed(const Model& model);
  // Whether a file or pattern that a model reads comes with the checkout, as opposed to data that
  // arrives by other ways.
  bool is_in_checkout(const std::string& pattern);

  // True too when git does not look after reble.yml.
  bool has_committed_settings();
  // The files whose committed checks an uncommitted edit changes or removes: the files of checks,
  // and these models'.
  Strings checks_lifted(const std::vector<const Model*>& models);

  enum class Point : uint8_t { MergeBase, Head, BeforeHead };
  // Whether a seed or a model of that name was stored as a table there.
  bool had_model(const std::string& name, Point point);

  // Whether any commit up to HEAD had a model of that name. Empty when git cannot tell.
  std::optional<bool> ever_had(const std::string& name);
  // The same for a header of this model that matches.
  std::optional<bool> ever_declared(const Model& model,
                                    const std::function<bool(const Declaration&)>& matches);
  // Whether a commit up to HEAD wrote that version of the model, after any that wrote the one
  // which it `replaced`. `typed` are values that stand in for each commit's own. Empty when git
  // cannot tell.
  std::optional<bool> has_taken_in(const Model& model, const ModelVersion& version,
                                   const std::optional<ModelVersion>& replaced,
                                   const DefinitionList& typed = {});

  // From what a build recorded, with the definitions that it had, under today's settings and
  // environment. Empty if it cannot be read.
  std::optional<Model> read_earlier(std::string_view sql, const std::string& name);

 private:
  void load();
  void load_history();
  bool looks_after(const Model& model);  // Not so for a seed that git ignores.
  bool is_clean(const std::filesystem::path& tracked);
  std::optional<Model> try_to_read(std::string_view sql, const std::string& file,
                                   const Definitions* definitions);
  // With those definitions, and with the typed values among them.
  std::vector<ModelVersion> versions_of(const std::string& text, const std::string& file,
                                        const Definitions* definitions,
                                        const DefinitionList& typed);
  PastProject past_project();
  // Null past the oldest commit that can be read. HEAD's is the first.
  const PastProject::Step* step_back(size_t count);
  bool uses_what_is_committed(const Model& model);
  bool has_uncommitted_logic(const Check& check);

  ModelReader& reader_;
  std::function<const GitCheckout*()> checkout_;
  ProjectFolders folders_;
  PastContext context_;
  std::shared_ptr<const Definitions> definitions_before_;
  std::optional<PastProject> walk_;
  std::vector<GitCheckout::Ancestor> commits_;
  std::deque<PastProject::Step> steps_;
  bool is_walk_cut_short_ = false;
  std::mutex mutex_;
  bool loaded_ = false;
  bool known_ = false;
  std::map<std::string, std::string> sources_;             // By model name in lower case.
  std::optional<std::map<std::string, Strings>> history_;  // Likewise, oldest first.
  bool has_whole_history_ = false;
  std::optional<Strings> uncommitted_;
  std::map<Point, std::set<std::string>> stored_names_;
};

}  // namespace reble
