#include "proxy/server/server.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <thread>

#include "proxy/admin/status.hpp"
#include "proxy/auth/sources.hpp"
#include "proxy/core/host.hpp"
#include "proxy/core/spool_file.hpp"
#include "proxy/net/socket.hpp"
#include "proxy/server/policy_watch.hpp"
#include "proxy/server/worker.hpp"
#include "proxy/store/redis/redis_store.hpp"
#include "proxy/store/stores.hpp"
#include "proxy/tracing/tracer.hpp"

namespace backstop {
namespace {

using Phase = SessionHost::Phase;

constexpr Duration drain_poll = 20ms;
constexpr Duration time_for_last_errors = 500ms;
constexpr Duration time_to_save_counts = 2s;

std::unique_ptr<Store> open_local_store(const Settings& settings) {
  if (settings.store.kind == StoreSettings::Kind::memory) return memory_store(settings.limits.store_size);
  return sqlite_store(settings.data_dir, settings.limits.store_size);
}

std::string url_of(Endpoint endpoint, bool tls) {
  if (endpoint.host == "0.0.0.0" || endpoint.host == "::") endpoint.host = "127.0.0.1";
  return fmt::format("{}://{}", tls ? "https" : "http", to_string(endpoint));
}

void log_doubts(const LoadedSettings& loaded) {
  for (const std::string& warning : loaded.warnings) log::warn("the policy may hold a slip", {{"detail", warning}});
  for (const std::string& why : loaded.lost_secrets) log::warn("keeping the old secret", {{"error", why}});
}

Task<> first_of(AnyTask& one, AnyTask& other) { co_await either(one, other); }

/// Ends when watched files may have changed. It misses what another machine does to a network file system.
Task<> until_touched(const FileDescriptor& watch) {
  if (!watch) co_await sleep_until(never);
  co_await until_readable(watch.get());
  for (std::array<char, 4096> events{}; ::read(watch.get(), events.data(), events.size()) > 0;) {
  }
}

/// When a burst is over. Left alone, malloc keeps whatever lies under a live block.
void return_freed_memory() {
  const std::uint64_t leased = memory_pool.leased;
  const std::uint64_t peak = memory_pool.peak;
  if (leased > peak / 2 || peak - leased < 4 * mib) return;
  host::trim_malloc();
  memory_pool.peak = leased;
}

void warn_of_faults(const Settings& settings) {
  for (const Route& route : settings.routes) {
    const auto rule = std::ranges::find_if(route.rules, [](const Rule& each) { return each.policy.faults.injects(); });
    if (rule == route.rules.end()) continue;
    log::warn("injecting faults: attempts will fail on purpose",
              {{"route", route.name}, {"rate", fmt::to_string(rule->policy.faults.rate), true}});
  }
}

}  // namespace

/// Members are in the order that they start in. The control thread watches the policy, serves the admin listener and
/// leads the shutdown, so none of that ever delays a call.
class Server::Parts {
 public:
  Parts(Loader load, LoadedSettings loaded)
      : initial(std::make_shared<Settings>(std::move(loaded.settings))),
        load_(std::move(load)),
        sources_(std::move(loaded.sources)),
        watch_(std::move(loaded.files)),
        status_{initial, shared_, telemetry_, connections_} {
    log::configure(initial->log);
    SpoolFile::set_directory(initial->data_dir);
    memory_pool.capacity = initial->limits.memory;
    ListeningSocket listening = listen_on(initial->listen);
    status_.base_url = base_url = url_of(listening.endpoint, initial->tls.has_value());
    if (initial->admin) {
      admin_ = listen_on(*initial->admin);
      admin_url = url_of(admin_.endpoint, false);
    }
    log_doubts(loaded);
    warn_of_faults(*status_.settings);
    for (const std::string& variable : initial->unusable_proxies)
      log::warn("calls do not go through this proxy, since only http:// ones can be used", {{"variable", variable}});
    start_tracing();
    share_state();
    start_workers(std::move(listening.descriptor));
    control_.emplace([this] { return control(); });
  }
  Parts(const Parts&) = delete;

  ~Parts() { stop(); }

  void stop() {
    control_.reset();
    for (auto& worker : workers_) worker.reset();  // the first one first, since it hands connections to the others
  }

  void reload() {
    control_->post([this] {
      watch_.request();
      reload_requested_.notify();
    });
  }

  void shut_down() {
    control_->post([this] {
      hurried_ = !std::exchange(status_.ready, false);
      if (!hurried_) Loop::current().spawn(wind_down());
    });
  }

  Ledger ledger() { return telemetry_.ledger(); }

  Task<Activity> activity() {
    const CallsUnderWay under_way = co_await calls_under_way(status_.workers, CallFilter(), 0);
    CallsUnderWay::Counts sum;
    for (const auto& [name, counts] : under_way.by_route_and_model) sum += counts;
    co_return Activity{ledger().totals(), sum.calls - sum.waiting, sum.waiting};
  }

  const std::shared_ptr<const Settings> initial;
  std::string base_url;
  std::string admin_url;
  std::atomic<bool> finished = false;

 private:
  /// The variables may be meant for the application, so a fault in them must not stop the proxy.
  void start_tracing() {
    try {
      auto settings = tracing_settings(process_variable);
      if (!settings) return;
      for (const std::string& why : settings->ignored) log::warn("ignoring a setting for traces", {{"error", why}});
      log::info("exporting traces", {{"collector", settings->collector.shown_url()}});
      status_.exporter = &tracer_.emplace(telemetry_, std::move(*settings), initial->egress).exporter();
    } catch (const std::exception& error) {
      log::warn("no traces will be exported", {{"error", error.what()}});
    }
  }

  void share_state() {
    shared_.credentials.use(credential_sources({process_variable, initial->egress}),
                            [](const std::function<void()>& fetch) { std::thread(fetch).detach(); });
    if (!initial->job.empty()) shared_.job.emplace(initial->job);
    if (initial->store.kind != StoreSettings::Kind::redis) {
      local_store_ = open_local_store(*initial);
      shared_.store = local_store_.get();
      return;
    }
    shared_.store = &redis_.emplace(
        initial->store.redis, [this](std::uint64_t key, Duration hint) { shared_.gates.adopt_cooldown(key, hint); });
    redis_->allow_eviction(initial->store_may_evict);
    shared_.gates.announce_with([this](std::uint64_t key, Duration hint) { redis_->announce_cooldown(key, hint); });
  }

  void start_workers(FileDescriptor listening) {
    Observer& observer = tracer_ ? static_cast<Observer&>(*tracer_) : telemetry_;
    std::vector<Worker*> all(initial->workers);
    for (Worker*& worker : all) {
      worker = workers_.emplace_back(std::make_unique<Worker>(initial, shared_, observer, connections_)).get();
      status_.workers.push_back(worker->mailbox());
    }
    all.front()->listen(std::move(listening), all);
    for (const Route& route : initial->routes) telemetry_.declare_route(route.name);
  }

  Task<> control() {
    Task<> administering;
    if (admin_.descriptor) (administering = serve_admin(std::move(admin_.descriptor), status_)).start();
    status_.step_aside = [&] {
      log::info("giving the ports to a replacement");
      stepped_aside_ = true;
      Loop::current().mailbox()->post([&] { administering = {}; });  // not from within it
    };
    for (;;) {
      co_await until_reload_is_due();
      watch_.note_reload({}, false);  // so that one which throws is not tried for ever
      log::failure_of("a reload", [this] { apply(reload_settings(load_, *status_.settings, sources_)); });
    }
  }

  Task<> until_reload_is_due() {
    std::vector<std::filesystem::path> paths;
    for (const auto& [path, stamp] : watch_.files()) paths.push_back(path);
    const FileDescriptor watched = host::watch_files(paths);
    while (!watch_.is_due(now())) {
      auto changed = until_touched(watched);
      auto requested = reload_requested_.next();
      auto news = first_of(changed, requested);
      const bool has_news = co_await done_by(news, now() + watch_.next_look());
      if (has_news) co_await sleep_for(10ms);  // a busy folder must not keep us looking
      return_freed_memory();
    }
  }

  void apply(Reload reload) {
    watch_.note_reload(std::move(reload.files), reload.errors.empty());
    status_.reload_errors = reload.errors;
    ++(reload.errors.empty() ? status_.reloads : status_.failed_reloads);
    for (const std::string& error : reload.errors)
      log::error("the policy was not reloaded, and the old one stays", {{"error", error}});
    if (!reload.loaded) return;
    adopt(std::move(*reload.loaded));
    if (!reload.errors.empty()) return log::info("took up the current secrets under the old policy");
    for (const auto key : reload.needing_restart)
      log::warn("this key needs a restart, and keeps its old value until then", {{"key", key}});
    log::info("reloaded the policy");
  }

  void adopt(LoadedSettings loaded) {
    sources_ = std::move(loaded.sources);
    status_.settings = std::make_shared<Settings>(std::move(loaded.settings));
    shared_.secrets.update(status_.settings->routes);
    log::configure(status_.settings->log);
    memory_pool.capacity = status_.settings->limits.memory;
    if (redis_) {
      redis_->use(status_.settings->store.redis.credentials);
      redis_->allow_eviction(status_.settings->store_may_evict);
    }
    log_doubts(loaded);
    warn_of_faults(*status_.settings);
    for (const Route& route : status_.settings->routes) telemetry_.declare_route(route.name);
    for (const auto& worker : workers_) worker->reconfigure(status_.settings);
  }

  Task<> wind_down() {
    const auto settings = status_.settings;
    log::info("shutting down", {{"delay", format_duration(settings->shutdown_delay)},
                                {"drain", format_duration(settings->shutdown_drain)}});
    for (const TimePoint end = now() + settings->shutdown_delay; now() < end && !hurried_ && !stepped_aside_;)
      co_await sleep_for(drain_poll);
    co_await wait_out(Phase::draining, settings->shutdown_drain);
    if (const int left = telemetry_.calls_under_way(); left > 0) {
      log::warn("ending the calls that outlasted shutdown.drain", {{"calls", std::to_string(left), true}});
      shared_.cut_off = true;
      co_await wait_out(Phase::cut_off, time_for_last_errors);
    }
    auto saving = shared_.spending.save(*shared_.store);
    co_await done_by(saving, now() + time_to_save_counts);
    finished = true;
  }

  Task<> wait_out(Phase phase, Duration at_most) {
    for (const auto& worker : workers_) worker->enter(phase);
    const TimePoint end = now() + at_most;
    do {
      co_await sleep_for(drain_poll);
      if (connections_ == 0) shared_.kept_calls.clear();  // no retry can come for them any more
    } while (telemetry_.calls_under_way() > 0 && now() < end && !(hurried_ && phase == Phase::draining));
  }

  Loader load_;
  Sources sources_;
  PolicyWatch watch_;
  Signal reload_requested_;

  ListeningSocket admin_;
  Telemetry telemetry_;
  std::optional<Tracer> tracer_;
  std::atomic<int> connections_ = 0;
  SharedState shared_;
  std::unique_ptr<Store> local_store_;
  std::optional<RedisStore> redis_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Status status_;
  bool hurried_ = false;
  bool stepped_aside_ = false;
  std::optional<LoopThread> control_;
};

Server::Server(LoadedSettings loaded, Loader load) {
  loaded.throw_errors();
  parts_ = std::make_unique<Parts>(std::move(load), std::move(loaded));
}

Server::~Server() = default;

const Settings& Server::settings() const { return *parts_->initial; }
const std::string& Server::base_url() const { return parts_->base_url; }

void Server::announce() const {
  for (const Route& route : settings().routes) {
    log::info("serving", {{"route", route.name},
                          {"base_url", base_url() + route.base_url_path()},
                          {"upstream", route.primary().shown_url()}});
  }
  log::info("ready", {{"status_page", parts_->admin_url}, {"pid", std::to_string(::getpid()), true}});
}

Server::Activity Server::activity() { return EventLoop().run(parts_->activity()); }

Ledger Server::stop() {
  parts_->stop();
  return parts_->ledger();
}
void Server::reload() { parts_->reload(); }
void Server::shut_down() { parts_->shut_down(); }
bool Server::has_shut_down() const { return parts_->finished; }

}  // namespace backstop
