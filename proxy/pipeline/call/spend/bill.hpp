#pragma once

#include "proxy/core/call.hpp"
#include "proxy/pipeline/call/spend/spend_table.hpp"

namespace backstop {

/// Charges a call for all its attempts when it is destroyed, however the call has ended, and notes what each cost.
class Bill {
 public:
  Bill(Call& call, SpendTable& table, Store& store);
  Bill(const Bill&) = delete;
  ~Bill();

  SpendTable::Tab& tab() { return tab_; }
  const Demand& demand() const { return demand_; }
  void note_whole_stream() { is_stream_whole_ = true; }

 private:
  Call& call_;
  SpendTable::Tab tab_;
  Demand demand_;
  bool is_stream_whole_ = false;
};

/// Has the text in an attempt's answer measured, in case that gives no usage.
void measure_written_text(Call& call, Response& response);

}  // namespace backstop
