#include "branching/new_descriptions.h"

#include "branching/unseen_work.h"
#include "build/describe.h"
#include "build/situation.h"
#include "publish/take_back.h"

namespace reble {
namespace {

std::optional<bool> are_in_history(const Workspace& workspace, const Model& model,
                                   const Descriptions& descriptions) {
  return workspace.git().ever_declared(model, [&](const Declaration& then) {
    return descriptions_in(then).digest() == descriptions.digest();
  });
}

}  // namespace

bool has_other_descriptions(const BranchView& view, const Model& model) {
  return descriptions_in(model).digest() !=
         descriptions_of(view.stored(model.table), view.record().base_ref).digest();
}

bool has_outdated_descriptions(const Workspace& workspace, const BranchView& view,
                               const Model& model) {
  const std::string& base_ref = view.record().base_ref;
  const TableState base = view.base(model.table);
  const Descriptions own = descriptions_in(model);
  const Descriptions published = descriptions_of(base, base_ref);
  if (!base.table || own.digest() == published.digest() || is_named(view, model)) return false;
  if (was_reverted(base.table->metadata, {own.digest(), own.digest()}, base_ref) &&
      !differs_from(model, base, workspace.git()))
    return true;
  if (published.author.empty()) return false;
  const bool are_old = are_superseded(base.table->metadata, own, base_ref);
  const bool were_by_another = published.author != workspace.actor.author;
  if (are_old == were_by_another) return are_old;
  return are_in_history(workspace, model, published) == false;
}

ModelList newly_described(const Workspace& workspace, const BranchView& view) {
  ModelList models = workspace.project().models();
  std::erase_if(models, [&](const Model* model) {
    return !has_other_descriptions(view, *model) ||
           differs_from(*model, view.read(model->table), workspace.git()) ||
           has_outdated_descriptions(workspace, view, *model);
  });
  return models;
}

bool descriptions_collide(const Workspace& workspace, const BranchView& view, const Model& model) {
  const auto draft =
      view.has_built(model.table) ? provenance_of(view.stored(model.table)) : std::nullopt;
  if (!draft) return false;
  const std::string& base_ref = view.record().base_ref;
  const std::string at_first = descriptions_of(view.anchored(model.table), base_ref).digest();
  const Descriptions published = descriptions_of(view.base(model.table), base_ref);
  return draft->describes != Describes::No && published.digest() != at_first &&
         published.digest() != draft->descriptions.digest() &&
         are_in_history(workspace, model, published) != true;
}

}  // namespace reble
