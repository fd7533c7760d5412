#include "build/reason.h"

#include <format>
#include <utility>

#include "base/text.h"

namespace reble {

// With no default, so that a new cause cannot be left out: that would be a rebuild that is missed.
CauseGroup group_of(Cause cause) {
  using enum Cause;
  switch (cause) {
    case NeverBuilt:
    case Edited:
    case UnknownSql: return CauseGroup::Edit;
    case OtherWriter:
    case Afresh:
    case Restated:
    case Unfinished: return CauseGroup::OwnTable;
    case InputGone:
    case InputReplaced:
    case InputRows:
    case InputColumns:
    case FileChanged:
    case CheckoutFileChanged:
    case BaseMoved:
    case ParentLeftStale: return CauseGroup::Upstream;
    case RefreshAlways:
    case RowsOfBase:
    case Unversioned:
    case FileUnrecorded:
    case FileMissing:
    case TimeOfDay:
    case LaterRows:
    case NewDay: return CauseGroup::Time;
    case UpToDate:
    case Forced:
    case Named:
    case Described:
    case Renamed:
    case CannotBind:
    case AncestorFailed:
    case SameInputs:
    case SameRows:
    case SameColumns:
    case NoRowChanged:
    case OnlyNewFiles:
    case OnlyChangedFiles:
    case OnlyGroups:
    case FromKeptRows:
    case RowsKeptAnew:
    case ComputedWhole:
    case RowsAdded:
    case RowsReplaced:
    case RowsRemoved:
    case RowsClosed:
    case OnlyUnseenRows:
    case AwaitsNewData:
    case IntervalsComputed:
    case Resumed:
    case WouldForget:
    case NoStepsOnEngine:
    case NotRunnable:
    case InputsDiffer:
    case Untracked:
    case HasRefreshAlways:
    case DefaultCollation:
    case OnOtherEngine:
    case SqlEdited:
    case ShapeChanged:
    case InputNotAsRead:
    case BuiltOnOtherEngine:
    case DayUnrecorded:
    case TurnedOff:
    case TooSmall:
    case CostsMore:
    case OrderIsRead:
    case Construct:
    case NotUnderstood:
    case ValueFailed:
    case RowsMissing: return CauseGroup::Other;
  }
  std::unreachable();
}

std::string Reason::words() const {
  using enum Cause;
  switch (cause) {
    case UpToDate: return "up to date";
    case NeverBuilt: return "never built";
    case Edited: return "edited";
    case UnknownSql: return "another tool built its table, from SQL that is not known";
    case OtherWriter: return "another tool wrote its rows";
    case Afresh: return "--full-refresh";
    case Restated: return "--restate";
    case Unfinished: return "its backfill has not finished";
    case InputGone: return subject + " is gone";
    case InputReplaced: return subject + " is another table now";
    case InputColumns: return subject + " has changed its columns";
    case InputRows:
    case FileChanged:
    case CheckoutFileChanged: return subject + " has changed";
    case BaseMoved: return "its table has changed on " + subject;
    case ParentLeftStale: return "it reads a model that --depth or --exclude left stale";
    case RefreshAlways: return "refresh: always";
    case RowsOfBase: return std::format("it has the rows of {}, which await a refresh", subject);
    case Described: return "only its descriptions are edited, so its rows stay";
    case Unversioned: return std::format("it reads {}, which may have changed", subject);
    case FileUnrecorded: return std::format("its build did not record what {} held", subject);
    case FileMissing: return subject + " cannot be found";
    case TimeOfDay: return "it reads the time of day";
    case LaterRows: return "an interval has begun for which it already had rows";
    case NewDay: return "it reads the date, and this is a new day";
    case Forced: return "--force";
    case Named: return "named by --models";
    case Renamed: return subject + " is renamed";
    case CannotBind: return "it cannot be built";
    case AncestorFailed: return std::format("it depends on {}, which failed", subject);
    case SameInputs: return "its inputs have not changed";
    case SameRows: return subject + " has the same rows as before";
    case SameColumns:
      return std::format("the columns that it reads of {} have not changed", subject);
    case NoRowChanged: return "no row that it reads has changed";
    case OnlyNewFiles: return "only the new rows were taken in";
    case OnlyChangedFiles: return "only the changed rows were taken in";
    case OnlyGroups:
      return std::format("only {} of ({}) computed again", counted(count, "value"), subject);
    case FromKeptRows: return "only the change was taken into its kept rows";
    case RowsKeptAnew: return "all rows were read once, to keep what the next increment needs";
    case ComputedWhole: return subject + ", so that was computed over all rows";
    case RowsAdded: return counted(count, "row") + " added";
    case RowsReplaced: return counted(count, "row") + " replaced";
    case RowsRemoved: return counted(count, "row") + " removed";
    case RowsClosed: return counted(count, "row") + " closed";
    case OnlyUnseenRows:
      return "no new data has come since the last step, so it adds no row that it has";
    case IntervalsComputed: return counted(count, subject) + " computed";
    case AwaitsNewData: return "it builds on its own rows, so its next step waits for new data";
    case Resumed: return "it went on from an earlier backfill";
    case WouldForget:
      return std::format(
          "its table has the kind {}, and another kind would lose the rows that it remembers",
          subject);
    case NoStepsOnEngine: return "a model with memory cannot be built on " + subject;
    case NotRunnable: return "reble cannot run it";
    case InputsDiffer: return "what it reads has changed";
    case Untracked: return "it uses " + subject;
    case HasRefreshAlways: return "it has refresh: always";
    case DefaultCollation: return "a default collation is set";
    case OnOtherEngine:
      return std::format("it runs on {}, in a dialect other than DuckDB's", subject);
    case SqlEdited: return "its SQL is edited";
    case ShapeChanged: return "its table's columns or layout have changed";
    case InputNotAsRead:
      return subject + " has other columns now, or the snapshot that it was built from is gone";
    case BuiltOnOtherEngine: return "its rows were computed on another engine";
    case DayUnrecorded: return "its build did not record the date";
    case TurnedOff: return "incremental is never";
    case TooSmall: return "it is too small for an increment to pay";
    case CostsMore: return "an increment would cost more";
    case OrderIsRead: return subject + " may rely on its ORDER BY";
    case Construct: return subject;
    case NotUnderstood: return std::format("its SQL was not understood ({})", subject);
    case ValueFailed: return "a value could not be computed where old rows met new ones";
    case RowsMissing: return "its table lacks rows that its query gives on the old inputs";
  }
  std::unreachable();
}

}  // namespace reble
