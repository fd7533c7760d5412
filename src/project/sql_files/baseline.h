#pragma once

#include <deque>
#include <set>

#include "project/git_baseline.h"
#include "project/sql_files/loader.h"
#include "project/sql_files/past_project.h"

namespace reble {

// For a project of plain SQL files, whose past versions are simply read.
class SqlFilesBaseline : public GitBaseline {
 public:
  SqlFilesBaseline(ModelReader& reader, Checkout checkout, ProjectFolders folders,
                   PastContext context = {});

  bool shows_edit(const Model& model) override;
  std::optional<Model> model_before(const Model& model) override;
  std::optional<bool> is_committed(const Model& model) override;
  Strings checks_lifted(const std::vector<const Model*>& models) override;
  bool had_model(const std::string& name, Point point) override;
  std::optional<bool> ever_had(const std::string& name) override;
  std::optional<bool> ever_declared(
      const Model& model, const std::function<bool(const Declaration&)>& matches) override;
  std::optional<bool> has_taken_in(const Model& model, const ModelVersion& version,
                                   const std::optional<ModelVersion>& replaced,
                                   const DefinitionList& typed) override;
  std::optional<Model> read_earlier(std::string_view sql, const std::string& name) override;

 private:
  void load();
  void load_history();
  bool looks_after(const Model& model);  // Not so for a seed that git ignores.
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
  ProjectFolders folders_;
  PastContext context_;
  std::shared_ptr<const Definitions> definitions_before_;
  std::optional<PastProject> walk_;
  std::vector<GitCheckout::Ancestor> commits_;
  std::deque<PastProject::Step> steps_;
  bool is_walk_cut_short_ = false;
  bool loaded_ = false;
  bool known_ = false;
  std::map<std::string, std::string> sources_;             // By model name in lower case.
  std::optional<std::map<std::string, Strings>> history_;  // Likewise, oldest first.
  bool has_whole_history_ = false;
  std::map<Point, std::set<std::string>> stored_names_;
};

}  // namespace reble
