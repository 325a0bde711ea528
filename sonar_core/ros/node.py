"""The base of every node: lifecycle, parameters, a worker and diagnostics."""

import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.task import Future

from sonar_core.errors import InputError
from sonar_core.ros import parameters
from sonar_core.ros.config import NodeConfig
from sonar_core.ros.health import Health
from sonar_core.ros.worker import Worker
from sonar_core.settings import Settings

S = TypeVar("S", bound=Settings)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TF_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class SonarNode(LifecycleNode):
    """A subclass builds its job and its topics in `setup`, which runs on configuring."""

    NAME: ClassVar[str]
    CONFIGS: ClassVar[tuple[type[Settings], ...]] = ()
    LIVE: ClassVar[tuple[str, ...]] = ()
    """The settings that may change while it runs. `retune` then takes them up."""
    QUEUE: ClassVar[int] = 8

    def __init__(self) -> None:
        super().__init__(self.NAME, automatically_declare_parameters_from_overrides=True)
        self._unknown_settings = parameters.declare(self, (NodeConfig, *self.CONFIGS))
        self.add_on_set_parameters_callback(self._judge_settings)
        self.add_post_set_parameters_callback(self._take_settings)
        self.health = Health()
        self.worker = Worker(self.QUEUE)
        self.configured = self.active = False
        self.exit_status: int | None = None
        """Set it to end the process."""
        self._undo: list[Callable[[], object]] = []
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._obeyed: deque[Future] = deque()
        self._wake = self.create_guard_condition(self._answer)

    def setup(self) -> None:
        raise NotImplementedError

    def restart(self) -> None:
        """Forget what has been seen: time has jumped back, or the node was deactivated."""

    def retune(self) -> None:
        """A live setting has changed. This runs on the worker, ahead of what is queued."""

    def teardown(self) -> None:
        """Release what `setup` opened, other than ROS entities."""

    @property
    def now_s(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def errors(self) -> list[str]:
        return []

    def warnings(self) -> list[str]:
        return []

    def facts(self) -> dict[str, str]:
        """Further values for /diagnostics."""
        return {}

    def settings(self, config: type[S]) -> S:
        return config.pick(self._values)

    def output(self, kind: type, topic: str, qos: int | QoSProfile = 10) -> Any:
        # rclpy's default handlers would be polled for each message that the node receives.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        publisher = self.create_publisher(kind, topic, qos, event_callbacks=events)
        self._undo.append(lambda: self.destroy_publisher(publisher))
        return publisher

    def input(
        self,
        kind: type,
        topic: str,
        handle: Callable[[Any], None],
        qos: int | QoSProfile = 100,
        patience_s: float = 0.0,
        queued: bool = True,
        raw: bool = False,
    ) -> None:
        """`handle` runs on the worker, or at once if not `queued`. Silence past `patience_s` warns.

        The subscription is reliable, so that nothing is lost, until a best-effort publisher shows.
        A `raw` message is left as bytes.
        """
        profile = QoSProfile(depth=qos) if isinstance(qos, int) else qos
        subscriptions: list[Any] = []
        run = self.work if queued else self.attempt
        last_number: int | None = None

        def receive(message: Any, info: dict) -> None:
            # A subscription that is full overwrites its oldest messages, and tells nobody.
            nonlocal last_number
            number = info["publication_sequence_number"] or 0
            lost = 0 if last_number is None else number - last_number - 1
            last_number = number
            if self.active:
                if lost > 0 and self._has_one_publisher(subscriptions[0]):
                    self.health.dropped[f"{topic}: lost on the way"] += lost
                self.health.hear(topic)
                run(topic, lambda: handle(message))

        def relax(_: Any) -> None:
            self.destroy_subscription(subscriptions.pop())
            lenient = QoSProfile(depth=profile.depth, reliability=ReliabilityPolicy.BEST_EFFORT)
            subscriptions.append(self.create_subscription(kind, topic, receive, lenient, raw=raw))

        events = SubscriptionEventCallbacks(incompatible_qos=relax)
        subscriptions.append(
            self.create_subscription(kind, topic, receive, profile, event_callbacks=events, raw=raw)
        )
        self._undo.append(lambda: self.destroy_subscription(subscriptions.pop()))
        if patience_s:
            self.health.expect(topic, patience_s)

    def _has_one_publisher(self, subscription: Any) -> bool:
        return self.count_publishers(subscription.topic_name) == 1

    def offer(
        self,
        kind: Any,
        name: str,
        handle: Callable[[Any, Any], str],
        then: Callable[[], None] = lambda: None,
    ) -> None:
        """A service with `success` and `message`. `handle` gives the message, or raises.

        It runs on the worker, ahead of what is queued, so the executor never waits for it. If it
        succeeds, `then` runs on the executor before the response is sent.
        """

        def obey(request: Any, response: Any, done: Future) -> None:
            try:
                if not self.active:
                    raise InputError(f"{self.get_name()} is not active")
                response.message = handle(request, response)
                response.success = True
            except InputError as error:
                response.message = str(error)
            except Exception as error:
                response.message = f"failed with {type(error).__name__}"
                self.get_logger().error(traceback.format_exc())
            self._obeyed.append(done)
            self._wake.trigger()

        async def respond(request: Any, response: Any) -> Any:
            done = Future(executor=self.executor)
            self.worker.put_first(lambda: obey(request, response, done))
            await done
            if response.success and self.active:
                self.attempt(name, then)
            return response

        service = self.create_service(kind, name, respond, callback_group=ReentrantCallbackGroup())
        self._undo.append(lambda: self.destroy_service(service))

    def _answer(self) -> None:
        while self._obeyed:
            self._obeyed.popleft().set_result(None)
            self.executor.wake()

    def every(self, period_s: float, action: Callable[[], None]) -> None:
        """On the wall clock, which goes on when /clock stops."""

        def tick() -> None:
            if self.active:
                self.attempt("timer", action)

        timer = self.create_timer(period_s, tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._undo.append(lambda: self.destroy_timer(timer))

    def work(self, topic: str, action: Callable[[], None]) -> None:
        received_s = time.monotonic()

        def task() -> None:
            if self.active:
                self.attempt(topic, action)
                self.health.latency_s = time.monotonic() - received_s

        if not self.worker.put(task):
            self.health.dropped["work: the node is overloaded"] += 1

    def attempt(self, topic: str, action: Callable[[], None]) -> None:
        """Nobody can restart a node at depth, so a failure costs only the message."""
        try:
            action()
        except InputError as error:
            self._drop(f"{topic}: {error}")
        except Exception as error:
            self._drop(f"{topic}: {type(error).__name__}", f"\n{traceback.format_exc()}")

    def _drop(self, cause: str, details: str = "") -> None:
        """Each is counted, and the first of a cause is logged."""
        self.health.dropped[cause] += 1
        if self.health.dropped[cause] == 1 and self.context.ok():
            self.get_logger().warning(f"dropped {cause}{details}")

    def on_configure(self, _: Any) -> Any:
        try:
            parameters.refuse_slips(self, self.CONFIGS, self._unknown_settings)
            self._values = parameters.values(self)
            self.worker.stop()
            self.health = Health()
            self.worker = Worker(None if self.settings(NodeConfig).lossless else self.QUEUE)
            self.setup()
            self.every(1.0, self._diagnose)
        except Exception as error:
            self.get_logger().error(
                str(error) if isinstance(error, InputError) else traceback.format_exc()
            )
            self.on_cleanup(None)
            return TransitionCallbackReturn.FAILURE
        self.configured = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: Any) -> Any:
        self.active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: Any) -> Any:
        self.active = False
        with self.worker.lock:
            self.attempt("deactivate", self.restart)
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: Any) -> Any:
        self.active = False
        self.worker.stop()
        self._obeyed.clear()  # Their services are about to go, and could not answer.
        if self.configured:
            self.attempt("cleanup", self.teardown)
        self.configured = False
        while self._undo:
            self._undo.pop()()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def _diagnose(self) -> None:
        status = self.health.status(
            self.get_fully_qualified_name(),
            len(self.worker),
            self.errors(),
            self.warnings(),
            self.facts(),
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def _judge_settings(self, changed: list[Any]) -> Any:
        if not self.configured:
            return SetParametersResult(successful=True)
        wanted = {each.name: each.value for each in changed if each.name != "use_sim_time"}
        try:
            if frozen := sorted(wanted.keys() - self.LIVE):
                raise InputError(
                    f"{frozen[0]} is read on configuring: deactivate and clean up first"
                )
            for config in self.CONFIGS:
                config.pick(self._values | wanted)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _take_settings(self, changed: list[Any]) -> None:
        if self.configured and any(each.name in self.LIVE for each in changed):
            self._values = parameters.values(self)
            self.worker.put_first(lambda: self.attempt("settings", self.retune))
