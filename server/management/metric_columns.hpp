#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "routing/reports.hpp"

// The metrics of each kind of object, and how they are read from its report.
namespace server::management {

template <typename Report>
struct Column {
  std::string_view family;  // As /metrics/detailed selects them.
  std::string_view name;    // After "rabbitmq_", unless it is one of our own.
  std::string_view help;
  std::function<double(const Report&)> value;
};
template <typename Report>
using Columns = std::vector<Column<Report>>;

// These make sense as sums too.
Columns<routing::QueueLoad> queue_columns();
Columns<routing::ChannelReport> channel_columns();
Columns<routing::Readings<routing::OctetStat>> connection_columns();

// These do not.
Column<routing::QueueLoad> age_column();
Columns<routing::StreamReport> stream_columns();
Column<routing::CursorReport> position_column();
Column<routing::CursorReport> lag_column();

}  // namespace server::management
