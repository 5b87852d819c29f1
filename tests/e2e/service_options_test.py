"""The table of services, and the options that `size --services` finds for them."""

import json
import math

from harness import ProgramTest

HEADER = "service,llm,rate,input_tokens,output_tokens,ttft_p95,tpot_p95"
SMALL = "Qwen3-1.7B"


class Sized(ProgramTest):
    def size(self, table, *more, **options):
        self.write("services.csv", table)
        return self.json("size", "--services", "services.csv", *more, **options)

    def on(self, node, table, *more, columns="model,gpus,sharing,cost_per_hour", **options):
        self.write("types.csv", f"node,{columns}\nn,{node}\n")
        return self.size(table, "--add", "types.csv", *more, **options)["services"][0]

    def message(self, table, *more):
        self.write("services.csv", table)
        return self.refused("size", "--services", "services.csv", "--gpu", "L40S", *more)


def notices(result):
    return {notice["code"]: notice["message"] for notice in result["notices"]}


class Currency(Sized):
    def test_it_stands_beside_each_cost(self):
        self.write("services.csv", f"{HEADER}\nchat,{SMALL},0.01,100,10,2s,100ms\n")
        self.write("types.csv", "node,model,gpus,sharing,cost_per_hour\nn,L4,1,exclusive,3.5\n")
        self.write("s.yaml", "services: services.csv\nadd: types.csv\ncurrency: $\n")
        typed = "--services", "services.csv", "--add", "types.csv", "--currency", "$"
        for arguments in typed, ("s.yaml",):
            text = " ".join(self.packsim("size", *arguments).stdout.split())
            self.assertIn("cost $3.50 an hour", text)
            self.assertIn("$883.84 ", text)  # an hour has 36 requests of 110 tokens


class Answer(Sized):
    def test_it_counts_the_gpus_of_each_model(self):
        self.write("services.csv", f"{HEADER},models,tp,min_replicas\n" + "".join(
            f"{name},{SMALL},0.01,100,10,2s,100ms,{model},1,{least}\n"
            for name, model, least in (("a", "L4", 2), ("b", "L40S", 3), ("c", "L4", 4))))
        text = " ".join(self.packsim("size", "--services", "services.csv").stdout.split())
        self.assertIn("need 6 x L4 and 3 x L40S at their peaks", text)


class Table(Sized):
    def read_traffic(self, text, more_columns="", more_cells="", lengths="100,10"):
        """The table is in another folder than the working one, beside its file."""
        self.write("in/traffic.csv", text)
        self.write("in/services.csv",
                   f"service,llm,tp,traffic,input_tokens,output_tokens{more_columns}\n"
                   f"chat,{SMALL},1,traffic.csv,{lengths}{more_cells}\n")
        return ["size", "--services", "in/services.csv", "--gpu", "L4"]

    def rates(self, *arguments, **options):
        service, = self.json(*self.read_traffic(*arguments, **options))["services"]
        return service["peak_rate"], round(service["mean_rate"], 9)

    def test_each_shape_of_a_file_of_rates(self):
        # 2 for an hour, 8 for two, and 4 for as long as the step before it: 26 in five hours.
        for text in ("time,rate\n0,2\n3600,8\n10800,4\n",
                     "time;rate\n3h;4,0\n0h;2,0\n1h;8,0\n1h;8,0\n",
                     "time_min,rate\n0,120/min\n60,480 rpm\n180,4 req/s\n300,0\n",
                     "second,other,chat\n0,9,2\n3600,9,8\n7200,9,\n10800,9,4\n18000,9,\n20000,9,\n",
                     "time,service,rate\n0,chat,2\n0,b,9\n1h,chat,8\n3h,chat,4\n",
                     "timestamp,rps\n2025-03-01 23:00,2\n2025-03-02 00:00,8\n2025-03-02 02:00,4\n"):
            with self.subTest(text):
                self.assertEqual(self.rates(text), (8, 5.2))
        self.assertEqual(self.rates("time,a,b\n0,9,4\n1h,9,16\n3h,9,8\n",
                                    ",traffic_column,traffic_scale", ",b,0.5"), (8, 5.2))

    def test_requests_give_the_rates_and_the_lengths(self):
        # 100 in the first minute and 300 in the second; one is over the context of 40,960.
        arrivals = [0.5 * i for i in range(100)] + [120 - 0.1 * i for i in range(300)]
        rows = [f"{at:.1f},{50000 if i == 7 else 300},20" for i, at in enumerate(sorted(arrivals))]
        result = self.json(*self.read_traffic(
            "\n".join(["arrival,input_tokens,output_tokens", *rows, ""]), lengths="1,"))
        service, = result["services"]
        self.assertAlmostEqual(service["peak_rate"], 5)
        self.assertAlmostEqual(service["mean_rate"], 400 / 120)
        self.assertEqual((service["input_tokens"], service["output_tokens"]), (300, 20))
        self.assertIn("1 of the 400", notices(result)["RequestsRefused"])
        self.assertIn("UnusedLength", notices(result))
        self.assertNotIn("AssumedLengths", notices(result))

    def test_bad_traffic_names_its_line_or_a_remedy(self):
        for text, words in (("time,rate\n0,2\n0,3\n", "traffic.csv:3: time: line 2 gives another"),
                            ("time,rate\n0,2\n", "only one rate"),
                            ("time,rate\n", "has no row"),
                            ("time,rate\n0,fast\n", "traffic.csv:2: rate: \"fast\" is not a rate"),
                            ("time,rate\n0,-1\n9,1\n", "traffic.csv:2: rate"),
                            ("time,a,b\n0,1,2\n", "`traffic_column`")):
            with self.subTest(text):
                self.assertIn(words, self.refused(*self.read_traffic(text)))

    def test_a_sheet_with_its_own_headings(self):
        plain = self.size(f"{HEADER}\nchat,{SMALL},2.5,1000,50,500ms,40ms\n", "--gpu", "L4")
        saved = self.size("\ufeffOur models\r\nName;Model;RPS;Prompt tokens;Completion tokens;"
                          "P95 TTFT (s);TPOT (ms)\r\nchat;Qwen/Qwen3-1.7B;2,5;1k;50;0,5;40\r\n",
                          "--gpu", "L4")
        self.assertEqual(saved["services"], plain["services"])

    def test_a_heading_gives_the_unit_of_its_rates(self):
        for heading, cell in (("Rate (req/s)", 2), ("Peak RPS", 2), ("Requests/min", 120),
                              ("RPM", 120), ("rate_per_hour", 7200), ("Requests per day", 172800),
                              ("Requests/min", "2/s")):
            with self.subTest(heading):
                sized = self.size(f"service,llm,tp,{heading},input_tokens,output_tokens\n"
                                  f"a,{SMALL},1,{cell},9,9\n", "--gpu", "L4")
                self.assertAlmostEqual(sized["services"][0]["peak_rate"], 2)
        for heading, words in ("rate/m", "in doubt"), ("rate_min", "in doubt"), ("load", "missing"):
            self.assertIn(words, self.message(
                f"service,llm,{heading},input_tokens,output_tokens\na,{SMALL},120,9,9\n"))
        self.assertEqual(self.rates("time,chat (req/min)\n0,120\n1h,240\n", ",traffic_column",
                                    ",chat (req/min)"), (4, 3))

    def test_hours_that_were_read_as_seconds_are_pointed_out(self):
        for heading, doubted in ("time", True), ("time_h", False):
            said = notices(self.json(*self.read_traffic(f"{heading},rate\n0,2\n9,8\n18,1\n")))
            self.assertEqual("time_h" in said.get("AmbiguousCell", ""), doubted)

    def test_bad_rows(self):
        for row, words in (("a,Lama-3.1-8B,1,9,9,1s,1s", "did you mean Llama-3.1-8B"),
                           (f"a,{SMALL},,9,9,1s,1s", "has no traffic"),
                           (f"a,{SMALL},1e9,9,9,1s,1s", "check the unit"),
                           (f"a,{SMALL},1,0,9,1s,1s", "input_tokens: \"0\" is not from 1"),
                           (f"a,{SMALL},1,9,,1s,1s", "output_tokens: the cell is empty"),
                           (f"a,{SMALL},1,9,9,500,1s", "as in 500ms"),
                           (f"a,{SMALL},1,9,9,1s,0", "leave it blank"),
                           (f"b,{SMALL},1,9,9,1s,1s", "is on line 2 too")):
            with self.subTest(row):
                message = self.message(f"{HEADER}\nb,{SMALL},1,9,9,1s,1s\n{row}\n")
                self.assertIn("services.csv:3", message)
                self.assertIn(words, message)
        for column, cell in (("traffic", "rates.csv"), ("tp", "0"), ("precision", "fp7"),
                             ("server", "mine"), ("selector", "a>b"), ("min_replicas", "999999")):
            with self.subTest(column):
                self.assertIn("services.csv:2", self.message(
                    f"{HEADER},{column}\na,{SMALL},1,9,9,1s,1s,{cell}\n"))
        self.assertIn("lists no services", self.message(HEADER + "\n"))
        self.assertIn("--tp: is for one replica",
                      self.message(f"{HEADER}\na,{SMALL},1,9,9,1s,1s\n", "--tp", 2))

    def test_a_misspelt_target_is_not_lost_in_silence(self):
        said = notices(self.size(f"service,llm,rate,input_tokens,output_tokens,tftt_p95\n"
                                 f"a,{SMALL},1,9,9,1s\n", "--gpu", "L4"))
        self.assertIn("did you mean ttft_p95", said["UnknownColumn"])
        self.assertIn("NoLatencyTarget", said)


class Options(Sized):
    def test_an_option_is_the_replica_that_size_simulates(self):
        table = f"{HEADER},length_spread\nchat,Llama-3.1-8B,70,800,100,600ms,30ms,0\n"
        options = self.on("H100-80GB,4,exclusive,12", table, "--headroom", "20%")["options"]
        self.assertGreater(len(options), 1)
        for option in options:
            one = self.json("size", "--llm", "Llama-3.1-8B", "--gpu", option["model"], "--tp",
                            option["tp"], "--input-tokens", 800, "--output-tokens", 100,
                            "--rate", option["rate_per_replica"])
            self.assertLess(max(one["ttft_ms"]["p95"] / 600, one["tpot_ms"]["p95"] / 30), 1.1)
            self.assertGreater(max(one["ttft_ms"]["p95"] / 600, one["tpot_ms"]["p95"] / 30), 0.7)
            self.assertEqual(option["replicas"], math.ceil(70 * 1.2 / option["rate_per_replica"]))
            self.assertAlmostEqual(option["cost_per_million_tokens"],
                                   option["replicas"] * option["tp"] * 3 / (70 * 3600 * 900e-6))
            self.assertLess(option["rate_low"], option["rate_per_replica"])
            self.assertGreater(option["rate_high"], option["rate_per_replica"])
        costs = [option["cost_per_million_tokens"] for option in options]
        self.assertEqual(costs, sorted(costs))

    def test_the_candidates_follow_the_sharing(self):
        table = f"{HEADER},tp\nchat,{SMALL},0.01,200,20,5s,500ms,1\n"
        for node, parts in (
                ("L40S,1,exclusive", {None}), ("L40S,1,sliced", {None, "1/2", "1/4", "1/8"}),
                ("L40S,1,time-slicing:3", {None, "1/3"}), ("L40S,1,mps:2", {"1/2"}),
                ("A30,1,mig", {None, "1g.6gb", "2g.12gb"}),
                ("A100-80GB,1,mig:3g.40gb+2x2g.20gb", {"3g.40gb", "2g.20gb"}),
                ("A100-80GB,1,mig:2x3g.40gb/2", {"1/2 of 3g.40gb"}),
                ("MI300X,1,partition:QPX", {"QPX"}), ("MI300X,1,partition:SPX", {None}),
                ("GB10,1,unified", {None, "1/2", "1/4", "1/8"})):
            with self.subTest(node):
                service = self.on(node + ",8", table)
                self.assertEqual({one["part"] for one in service["options"] + service["ruled_out"]},
                                 parts)
                by_size = sorted(service["options"], key=lambda one: one["gpus_per_replica"])
                rates = [one["rate_per_replica"] for one in by_size]
                self.assertEqual(rates, sorted(rates))
                run = self.json("run", "--services", "services.csv", "--cluster", "types.csv")
                self.assertEqual(run["serving"]["attainment"], 1)
                self.assertAlmostEqual(run["serving"]["gpu_hours"],
                                       24 * service["options"][0]["gpus_per_replica"], places=3)

    def test_a_replica_stays_on_the_size_of_machine_that_it_was_sized_for(self):
        self.write("nodes.csv", "node,model,gpus,gpu_memory,cost_per_hour\n"
                                "small,M4-Max,1,36Gi,1\nlarge,M4-Max,1,128Gi,2\n")
        self.write("services.csv", f"{HEADER}\nbig,Qwen3-32B,0.001,100,10,,\n")
        self.packsim("run", "--services", "services.csv", "--cluster", "nodes.csv", "--out", "o",
                     "--no-plots", "--policy", "first-fit")
        self.assertEqual({row["node"] for row in self.rows("o/service_map.csv")}, {"large"})

    def test_a_reserve_is_not_the_servers_to_take(self):
        table = f"{HEADER},tp\nbig,Qwen3-32B,0.001,100,10,,,1\n"
        self.assertTrue(self.on("GB10,1,8Gi", table, columns="model,gpus,reserve")["options"])
        self.assertFalse(self.on("GB10,1,70Gi", table, columns="model,gpus,reserve",
                                 status=1)["options"])

    def test_the_choice_leaves_scarce_gpus_to_the_service_that_needs_them(self):
        # The H100 is the cheaper for both, and only it can hold the second.
        self.write("nodes.csv", "node,model,gpus,sharing,cost_per_hour\n"
                                "h,H100-80GB,1,exclusive,1\nl,L4,1,exclusive,9\n")
        self.write("services.csv", f"{HEADER}\na,{SMALL},1,100,10,,\nb,Qwen3-14B,1,100,10,,\n")
        run = self.json("run", "--services", "services.csv", "--cluster", "nodes.csv")
        self.assertEqual([(one["service"], one["model"]) for one in run["service_options"]
                          if one["chosen"]], [("a", "L4"), ("b", "H100-80GB")])

    def test_with_no_hardware_it_orders_by_gpus_and_says_so(self):
        result = self.size(f"{HEADER},models\nchat,{SMALL},300,500,50,1s,50ms,L4|H200\n")
        options = result["services"][0]["options"]
        self.assertEqual({option["model"] for option in options}, {"L4", "H200-141GB"})
        gpus = [option["replicas"] * option["tp"] for option in options]
        self.assertEqual(gpus, sorted(gpus))
        self.assertIsNone(options[0]["cost_per_million_tokens"])
        self.assertLessEqual({"NoPrice", "AssumedHardware"}, set(notices(result)))

    def test_a_service_with_no_option_is_told_the_nearest_miss(self):
        self.write("types.csv", "node,model,gpus\nl,L4,2\nh,H100-80GB,2\nx,Mystery,8\n")
        self.write("services.csv", f"{HEADER},models,tp\n"
                   "huge,DeepSeek-R1,1,100,10,,,,\nquick,Qwen3-14B,1,100,10,,1ms,,\n"
                   f"long,{SMALL},1,90000,10,,,,\nodd,{SMALL},1,9,9,,,Mystery,\n"
                   f"wide,{SMALL},1,9,9,,,L4,4\nfine,{SMALL},1,9,9,,,L4,1\n")
        done = self.packsim("size", "--services", "services.csv", "--add", "types.csv",
                            "--out", "o", status=1)
        said = " ".join(done.stdout.split())
        for words in ("5 of 6 services cannot", "\"huge\" fits the memory of no node",
                      "does not fit 2 x H100-80GB", "The nearest is 2 x H100-80GB: even when idle",
                      "over the target of 1 ms", "the context of Qwen3-1.7B is 40,960",
                      "bandwidth and compute", "4 whole GPUs in one node of the models L4"):
            self.assertIn(words, said)
        self.assertEqual({row["service"] for row in self.rows("o/options.csv")}, {"fine"})
        self.assertEqual(len(json.loads(self.read("o/size.json"))["services"]), 6)
