"""Eight simulated hours through the real nodes: four out, teaching, and four back."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psutil
from std_srvs.srv import Trigger

from benchmark import endless
from benchmark.graph import Graph
from benchmark.rig import Rig, encoded
from sonar_auv.srv import RouteFile
from sonar_nav_tr.route import Route

_SPEED_M_S, _LEAD_S = 1.5, 40.0


def run(hours: int = 8) -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as folder, Graph() as graph:
        rig, memory = Rig(graph, Path(folder)), []
        route = graph.call(RouteFile, "teach_repeat/teach").message
        for hour in range(hours):
            if hour == hours // 2:
                graph.spin(5)
                graph.call(Trigger, "teach_repeat/stop")
                graph.spin(15)  # The vehicle turns, and the node indexes its route.
            from_m, to_m = (3600 * _SPEED_M_S * min(h, hours - h) for h in (hour, hour + 1))
            start_s = 100 + hour * 3600.25 + 10 * (2 * hour >= hours)
            leg = endless.run(from_m, to_m, start_s, ping_hz=4, pings_a_pose=2)
            rig.feed(encoded(leg), _LEAD_S)
            memory.append(
                {n: psutil.Process(p.pid).memory_info().rss for n, p in rig.processes.items()}
            )
        graph.spin(5)
        dropped = rig.dropped()
        with Route.open(route) as taught:
            nodes = len(taught)
        yield {
            "case": f"{hours} hours",
            "data": "simulated",
            "frames": int(graph.status("geohazard")["frames received"]),
            "answered_by_geohazard": rig.detections,
            "taught": nodes,
            "localized": len(rig.states),
            "states": Counter(rig.states),
            "dropped": dropped,
            "megabytes_each_hour": {
                n: [round(each[n] / 1e6) for each in memory] for n in memory[0]
            },
        }
