#include "models/git.h"

#include <git2.h>

#include <format>

#include "base/error.h"
#include "base/files.h"
#include "models/model_reader.h"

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

void collect_models(git_repository* repository, const git_tree* tree, const fs::path& path,
                    std::map<std::string, std::string>& files) {
  for (size_t i = 0; i < git_tree_entrycount(tree); ++i) {
    const git_tree_entry* entry = git_tree_entry_byindex(tree, i);
    const fs::path child = path / git_tree_entry_name(entry);
    if (git_tree_entry_type(entry) == GIT_OBJECT_TREE) {
      Tree folder;
      check(git_tree_lookup(std::out_ptr(folder), repository, git_tree_entry_id(entry)));
      collect_models(repository, folder.get(), child, files);
    } else if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB && is_model_file(child)) {
      Owned<git_blob, git_blob_free> blob;
      check(git_blob_lookup(std::out_ptr(blob), repository, git_tree_entry_id(entry)));
      files[child].assign(static_cast<const char*>(git_blob_rawcontent(blob.get())),
                          git_blob_rawsize(blob.get()));
    }
  }
}

}  // namespace

GitCheckout::GitCheckout(git_repository* repository)
    : repository_(repository, git_repository_free) {}

std::unique_ptr<GitCheckout> GitCheckout::open(const fs::path& folder) {
  if (!inside_checkout(folder)) return nullptr;  // Spares starting libgit2.
  static const int started = [] {
    const int status = git_libgit2_init();
    // CI often mounts a checkout that another user owns. We run none of its hooks or filters.
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    return status;
  }();
  check(started);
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

std::optional<std::map<std::string, std::string>> GitCheckout::models_at_merge_base(
    const fs::path& folder) const {
  const auto base = merge_base(repository_.get());
  const char* top = git_repository_workdir(repository_.get());
  if (!base || top == nullptr) return std::nullopt;
  const fs::path relative = fs::relative(folder, top);
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  const std::string spec =
      std::format("{}:{}", git_oid_tostr_s(&*base), relative == "." ? "" : relative.string());
  std::map<std::string, std::string> files;
  Owned<git_object, git_object_free> object;
  if (git_revparse_single(std::out_ptr(object), repository_.get(), spec.c_str()) == 0 &&
      git_object_type(object.get()) == GIT_OBJECT_TREE) {
    collect_models(repository_.get(), reinterpret_cast<const git_tree*>(object.get()), relative,
                   files);
  }
  return files;
}

}  // namespace reble
