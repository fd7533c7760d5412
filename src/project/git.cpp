#include "project/git.h"

#include <git2.h>

#include <format>

#include "base/error.h"
#include "base/files.h"
#include "project/sql_files/model_reader.h"

namespace reble {
namespace {

template <typename T, void (*release)(T*)>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { release(pointer); })>;
using Tree = Owned<git_tree, git_tree_free>;

void check(int status) {
  if (status >= 0) return;
  throw Error(Exit::Usage,
              std::format("cannot read the git repository: {}", git_error_last()->message),
              "mend it, or set branching.git_sync to false in reble.yml");
}

bool inside_checkout(const fs::path& folder) {
  std::error_code ignored;
  for (fs::path at = fs::weakly_canonical(folder, ignored);; at = at.parent_path()) {
    if (fs::exists(at / ".git", ignored)) return true;
    if (at == at.parent_path()) return false;
  }
}

// The newest commit that HEAD shares with main, here or on the remote: either may be behind.
std::optional<git_oid> merge_base(git_repository* repository) {
  for (const std::string_view trunk : {"main", "master", "HEAD"}) {
    std::vector<git_oid> tips;
    for (const std::string& name : {std::string("HEAD"), std::format("refs/heads/{}", trunk),
                                    std::format("refs/remotes/origin/{}", trunk)}) {
      git_oid tip{};
      if (git_reference_name_to_id(&tip, repository, name.c_str()) == 0) {
        tips.push_back(tip);
      } else if (tips.empty()) {
        return std::nullopt;
      }
    }
    git_oid base{};
    if (tips.size() > 1 && git_merge_base_many(&base, repository, tips.size(), tips.data()) == 0)
      return base;
  }
  return std::nullopt;
}

void start_libgit2() {
  static const int started = [] {
    const int status = git_libgit2_init();
    // CI often mounts a checkout that another user owns. We run none of its hooks or filters.
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    return status;
  }();
  check(started);
}

using Commit = Owned<git_commit, git_commit_free>;

// Null where the commit has no such folder.
Tree folder_in(git_repository* repository, const git_oid& commit, const fs::path& folder) {
  const std::string spec =
      std::format("{}:{}", git_oid_tostr_s(&commit), folder == "." ? "" : folder.string());
  Owned<git_object, git_object_free> object;
  Tree tree;
  if (git_revparse_single(std::out_ptr(object), repository, spec.c_str()) == 0 &&
      git_object_type(object.get()) == GIT_OBJECT_TREE)
    check(git_tree_lookup(std::out_ptr(tree), repository, git_object_id(object.get())));
  return tree;
}

std::string bytes_of(git_repository* repository, const git_oid& id) {
  Owned<git_blob, git_blob_free> blob;
  check(git_blob_lookup(std::out_ptr(blob), repository, &id));
  return {static_cast<const char*>(git_blob_rawcontent(blob.get())), git_blob_rawsize(blob.get())};
}

// Adds the model files that `after` has and `before` has not, or not with that content.
void add_written_models(git_repository* repository, const Tree& before, const Tree& after,
                        GitCheckout::FileFilter is_wanted,
                        std::vector<GitCheckout::ModelFile>& files) {
  if (is_wanted == nullptr) is_wanted = is_model_file;
  if (!after || (before && git_oid_equal(git_tree_id(before.get()), git_tree_id(after.get())) != 0))
    return;
  Owned<git_diff, git_diff_free> diff;
  check(git_diff_tree_to_tree(std::out_ptr(diff), repository, before.get(), after.get(), nullptr));
  for (size_t i = 0; i < git_diff_num_deltas(diff.get()); ++i) {
    const git_diff_delta& delta = *git_diff_get_delta(diff.get(), i);
    if (delta.status == GIT_DELTA_DELETED || !is_wanted(delta.new_file.path)) continue;
    files.push_back({delta.new_file.path, bytes_of(repository, delta.new_file.id)});
  }
}

}  // namespace

GitCheckout::GitCheckout(git_repository* repository)
    : repository_(repository, git_repository_free) {}

std::unique_ptr<GitCheckout> GitCheckout::open(const fs::path& folder) {
  if (!inside_checkout(folder)) return nullptr;  // Spares starting libgit2.
  start_libgit2();
  git_repository* repository = nullptr;
  const int status =
      git_repository_open_ext(&repository, folder.c_str(), GIT_REPOSITORY_OPEN_CROSS_FS, nullptr);
  if (status == GIT_ENOTFOUND) return nullptr;
  check(status);
  return std::make_unique<GitCheckout>(repository);
}

std::optional<std::string> GitCheckout::branch() const {
  // Read as a symbolic ref, so that a branch with no commit yet has its name too.
  Owned<git_reference, git_reference_free> head;
  check(git_reference_lookup(std::out_ptr(head), repository_.get(), "HEAD"));
  const char* target = git_reference_symbolic_target(head.get());
  constexpr std::string_view prefix = "refs/heads/";
  if (target == nullptr || !std::string_view(target).starts_with(prefix)) return std::nullopt;
  return target + prefix.size();
}

std::string GitCheckout::commit() const {
  git_oid head{};
  return git_reference_name_to_id(&head, repository_.get(), "HEAD") == 0 ? git_oid_tostr_s(&head)
                                                                         : "";
}

Strings GitCheckout::uncommitted() const {
  git_status_options options{};
  git_status_options_init(&options, GIT_STATUS_OPTIONS_VERSION);
  options.flags = GIT_STATUS_OPT_INCLUDE_UNTRACKED | GIT_STATUS_OPT_EXCLUDE_SUBMODULES;
  Strings paths;
  const auto collect = [](const char* path, unsigned /*status*/, void* into) {
    static_cast<Strings*>(into)->emplace_back(path);
    return 0;
  };
  check(git_status_foreach_ext(repository_.get(), &options, collect, &paths));
  return paths;
}

std::optional<fs::path> GitCheckout::tracked_path(const fs::path& path) const {
  const char* top = git_repository_workdir(repository_.get());
  const fs::path relative = top == nullptr ? fs::path() : fs::relative(path, top);
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  int is_ignored = 0;
  if (relative != ".")
    check(git_ignore_path_is_ignored(&is_ignored, repository_.get(), relative.c_str()));
  return is_ignored != 0 ? std::nullopt : std::optional(relative);
}

std::optional<std::vector<GitCheckout::ModelFile>> GitCheckout::models_at_merge_base(
    const fs::path& folder, FileFilter is_wanted) const {
  const auto base = merge_base(repository_.get());
  const auto relative = tracked_path(folder);
  if (!base || !relative) return std::nullopt;
  std::vector<ModelFile> files;
  add_written_models(repository_.get(), nullptr, folder_in(repository_.get(), *base, *relative),
                     is_wanted, files);
  return files;
}

std::vector<GitCheckout::ModelFile> GitCheckout::models_at(const std::string& revision,
                                                           const fs::path& folder,
                                                           FileFilter is_wanted) const {
  const auto relative = tracked_path(folder);
  Owned<git_object, git_object_free> commit;
  std::vector<ModelFile> files;
  if (relative &&
      git_revparse_single(std::out_ptr(commit), repository_.get(), revision.c_str()) == 0)
    add_written_models(repository_.get(), nullptr,
                       folder_in(repository_.get(), *git_object_id(commit.get()), *relative),
                       is_wanted, files);
  return files;
}

GitCheckout::History GitCheckout::history_of_models(const fs::path& folder,
                                                    FileFilter is_wanted) const {
  git_repository* repository = repository_.get();
  const auto relative = tracked_path(folder);
  Owned<git_revwalk, git_revwalk_free> walk;
  check(git_revwalk_new(std::out_ptr(walk), repository));
  check(git_revwalk_sorting(walk.get(), GIT_SORT_TOPOLOGICAL | GIT_SORT_REVERSE));
  if (!relative || git_revwalk_push_head(walk.get()) != 0) return {};
  History history{.is_whole = git_repository_is_shallow(repository) == 0};
  for (git_oid id{}; git_revwalk_next(&id, walk.get()) == 0;) {
    try {
      Commit commit;
      check(git_commit_lookup(std::out_ptr(commit), repository, &id));
      const git_oid* parent = git_commit_parent_id(commit.get(), 0);
      add_written_models(repository,
                         parent == nullptr ? nullptr : folder_in(repository, *parent, *relative),
                         folder_in(repository, id, *relative), is_wanted, history.files);
    } catch (const Error&) {
      history.is_whole = false;  // A partial clone lacks the old files.
    }
  }
  return history;
}

std::optional<std::string> GitCheckout::branch_point() const {
  return merge_base(repository_.get()).transform([](const git_oid& id) {
    return std::string(git_oid_tostr_s(&id));
  });
}

std::vector<GitCheckout::Ancestor> GitCheckout::commits() const {
  Owned<git_revwalk, git_revwalk_free> walk;
  check(git_revwalk_new(std::out_ptr(walk), repository_.get()));
  check(git_revwalk_sorting(walk.get(), GIT_SORT_TOPOLOGICAL | GIT_SORT_TIME));
  std::vector<Ancestor> found;
  if (git_revwalk_push_head(walk.get()) != 0) return found;
  for (git_oid id{}; git_revwalk_next(&id, walk.get()) == 0;) {
    Commit commit;
    check(git_commit_lookup(std::out_ptr(commit), repository_.get(), &id));
    Strings& parents = found.emplace_back(git_oid_tostr_s(&id)).parents;
    for (unsigned at = 0; at < git_commit_parentcount(commit.get()); ++at)
      parents.emplace_back(git_oid_tostr_s(git_commit_parent_id(commit.get(), at)));
  }
  return found;
}

bool GitCheckout::is_shallow() const { return git_repository_is_shallow(repository_.get()) != 0; }

std::map<std::string, std::optional<std::string>> GitCheckout::changes_between(
    const std::string& before, const std::string& after, const fs::path& folder,
    FileFilter is_wanted) const {
  git_repository* repository = repository_.get();
  const auto relative = folder.empty() ? std::nullopt : tracked_path(folder);
  const auto tree_of = [&](const std::string& commit) {
    git_oid id{};
    return relative && git_oid_fromstrp(&id, commit.c_str()) == 0 && !commit.empty()
               ? folder_in(repository, id, *relative)
               : nullptr;
  };
  const std::array trees{tree_of(before), tree_of(after)};
  std::map<std::string, std::optional<std::string>> changes;
  if (!trees[0] && !trees[1]) return changes;
  Owned<git_diff, git_diff_free> diff;
  check(git_diff_tree_to_tree(std::out_ptr(diff), repository, trees[0].get(), trees[1].get(),
                              nullptr));
  for (size_t i = 0; i < git_diff_num_deltas(diff.get()); ++i) {
    const git_diff_delta& delta = *git_diff_get_delta(diff.get(), i);
    if (!is_wanted(delta.new_file.path)) continue;
    std::optional<std::string>& bytes = changes[delta.new_file.path];
    if (delta.status != GIT_DELTA_DELETED) bytes = bytes_of(repository, delta.new_file.id);
  }
  return changes;
}

std::optional<std::string> GitCheckout::file_at(const std::string& commit,
                                                const fs::path& file) const {
  const auto relative = file.empty() ? std::nullopt : tracked_path(file);
  Owned<git_object, git_object_free> object;
  if (!relative ||
      git_revparse_single(std::out_ptr(object), repository_.get(),
                          std::format("{}:{}", commit, relative->string()).c_str()) != 0)
    return std::nullopt;
  return bytes_of(repository_.get(), *git_object_id(object.get()));
}

std::optional<std::string> merge_lines(std::string_view base, std::string_view ours,
                                       std::string_view theirs) {
  start_libgit2();
  const auto input = [](std::string_view text) {
    return git_merge_file_input{
        .version = GIT_MERGE_FILE_INPUT_VERSION, .ptr = text.data(), .size = text.size()};
  };
  const std::array sides{input(base), input(ours), input(theirs)};
  git_merge_file_result result{};
  check(git_merge_file(&result, &sides[0], &sides[1], &sides[2], nullptr));
  const Owned<git_merge_file_result, git_merge_file_result_free> owned(&result);
  if (result.automergeable == 0) return std::nullopt;
  return std::string(result.ptr, result.len);
}

}  // namespace reble
