#pragma once

#include <functional>
#include <mutex>

#include "base/files.h"
#include "project/git.h"
#include "project/model.h"

namespace reble {

// The models as they were before this change, by git's account. Each loader has its own kind. Read
// when first asked for. Thread-safe.
class GitBaseline {
 public:
  using Checkout = std::function<const GitCheckout*()>;  // It gives null where there is no git.

  GitBaseline(const GitBaseline&) = delete;
  GitBaseline& operator=(const GitBaseline&) = delete;
  virtual ~GitBaseline() = default;

  // HEAD's id. Empty where there is none.
  std::string commit();

  // False too when git cannot tell. A new file counts as edited.
  virtual bool shows_edit(const Model& model) = 0;
  // Where this history left the main branch.
  virtual std::optional<Model> model_before(const Model& model) = 0;
  std::optional<ModelVersion> version_before(const Model& model);

  // Whether the model's file, what it uses, and the files of the checkout that it reads, are as
  // HEAD has them. Empty when git does not look after it.
  virtual std::optional<bool> is_committed(const Model& model) = 0;
  // Whether a file or pattern that a model reads comes with the checkout, as opposed to data that
  // arrives by other ways.
  bool is_in_checkout(const std::string& pattern);

  // True too when git does not look after reble.yml.
  virtual bool has_committed_settings();
  // The files whose committed checks an uncommitted edit changes or removes: the files of checks,
  // and these models'.
  virtual Strings checks_lifted(const std::vector<const Model*>& models) = 0;

  enum class Point : uint8_t { MergeBase, Head, BeforeHead };
  // Whether a seed or a model of that name was stored as a table there.
  virtual bool had_model(const std::string& name, Point point) = 0;

  // Whether any commit up to HEAD had a model of that name. Empty when git cannot tell.
  virtual std::optional<bool> ever_had(const std::string& name) = 0;
  // The same for a declaration of this model that matches.
  virtual std::optional<bool> ever_declared(
      const Model& model, const std::function<bool(const Declaration&)>& matches) = 0;
  // Whether a commit up to HEAD wrote that version of the model, after any that wrote the one
  // which it `replaced`. `typed` are values that stand in for each commit's own. Empty when git
  // cannot tell.
  virtual std::optional<bool> has_taken_in(const Model& model, const ModelVersion& version,
                                           const std::optional<ModelVersion>& replaced,
                                           const DefinitionList& typed) = 0;

  // From what a build recorded, with the definitions that it had, under today's settings and
  // environment. Empty if it cannot be read.
  virtual std::optional<Model> read_earlier(std::string_view sql, const std::string& name) = 0;

 protected:
  // Files are named from `root`. Git looks after the project if it does after `models`.
  GitBaseline(Checkout checkout, fs::path root, fs::path models)
      : checkout_(std::move(checkout)), root_(std::move(root)), models_(std::move(models)) {}

  // These want the mutex held.
  const Strings& uncommitted();
  bool is_clean(const fs::path& tracked);
  bool reads_clean_files(const Model& model);
  std::vector<GitCheckout::ModelFile> files_at(Point point, const fs::path& folder,
                                               GitCheckout::FileFilter is_wanted);

  Checkout checkout_;
  fs::path root_;
  std::mutex mutex_;

 private:
  fs::path models_;
  std::optional<Strings> uncommitted_;
};

}  // namespace reble
