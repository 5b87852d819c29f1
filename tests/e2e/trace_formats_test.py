"""Look-alikes of the public traces."""

from reading import ReadingTest

OPENB_NODES = "sn,cpu_milli,memory_mib,gpu,model\nn0,32000,262144,0,\nn1,96500,393216,8,G2\nn2,8000,4096,2,V100M16\n"
OPENB_PODS = """\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
p0,3152,5600,1,460,V100M16|V100M32,LS,Running,10,110,14
p1,1000,1024,2,1000,nan,BE,Pending,20,20,
p2,1000,1024,0,0,,LS,Running,30,40,30
"""
PAI_MACHINES = "machine,gpu_type,cap_cpu,cap_mem,cap_gpu\nm0 ,CPU  ,96 ,512 ,0\nm1 ,V100 ,96 ,512 ,8\n"
PAI_TASKS = """\
job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,plan_gpu,gpu_type
j0,worker,2.0,Terminated,100.0,160.0,600.0,29.296875,25.0,V100
j1,ps,1.0,Terminated,100.0,110.0,50.0,1.0,,
j2,worker,1.0,Terminated,100.0,110.0,100.0,1.0,150.0,MISC
j3,worker,1.0,Running,100.0,,100.0,1.0,100.0,T4
j4,worker,1.0,Waiting,,,100.0,1.0,100.0,
"""
DLRM = """\
instance_sn,role,app_name,cpu_request,gpu_request,rdma_request,memory_request,disk_request,max_instance_per_node,creation_time,scheduled_time,deletion_time
i0,HN,app_0,12,1,25,120.0,640.0,2,,,50.0
i1,CN,app_1,48,0,1,475.00000000000006,10.0,-1,5.0,7.0,
"""
ITP = "job_id,submission_time,duration,num_gpu\nx,5,60,16\ny,6,60,1"
PHILLY = "timestamp,duration,num_gpus,gpu_time,cluster\n2017-10-09 07:01:55,66.0,12,792.0,ab12\n"
POOLS = "vc,node num\nab12,2\n"
HELIOS = ("# a slice\njob_id,user,tenant,class,submit_time,num_chips,chip_type,num_nodes,duration_s,"
          "walltime_limit_s,final_status\n7,u,vcA,finetune,5835000000,16,,2,24.0,30.0,CANCELED\n")
SPOT_NODES = "gpu_model,gpu_capacity_num,cpu_num,node_name\nGPU-series-1,4,192,0\nA10,1,128,1\n"
SPOT_JOBS = ("job_name,organization,gpu_model,cpu_request,gpu_request,worker_num,submit_time,duration,"
             "job_type\n1,13,A10,4,0.5,2,0,60,HP\n2,13,A10,4,1,1,0,60,Spot\n")


class TraceFormats(ReadingTest):
    def test_openb(self):
        self.assert_cells(self.nodes(OPENB_NODES), {"gpus": "0", "cpu": "32", "memory": "256GiB"},
                          {"model": "G2", "gpus": "8", "cpu": "96.5", "sharing": "fractional"},
                          {"model": "V100M16", "gpu_memory": "unknown"})
        self.assert_cells(self.jobs(OPENB_PODS),
                          {"gpu_fraction": "0.46", "cpu": "3.152", "models": "V100M16|V100M32",
                           "arrival": "10", "duration": "100", "recorded_wait": "4"},
                          {"gpus": "2", "gpu_fraction": None, "duration": "0", "models": None,
                           "recorded_wait": None}, {"gpus": "0"})
        self.assert_cells(self.jobs("name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1,1,1,1000\n"),
                          {"arrival": None, "gpus": "1", "gpu_fraction": None})

    def test_traces_that_only_count_gpus_may_span_nodes(self):
        self.assert_cells(self.jobs(ITP), {"job": "x", "gpus": "16", "multi_node": "yes"}, {"job": "y"})
        self.assert_cells(self.jobs(PHILLY), {"job": "1", "arrival": "2017-10-09T07:01:55Z",
                                              "queue": "ab12", "multi_node": "yes"})
        self.assert_cells(self.nodes(POOLS), {"node": "ab12", "count": "2", "gpus": "8"})
        self.assert_cells(self.jobs(HELIOS), {"arrival": "5835", "gpus": "16", "queue": "vcA",
                                              "time_limit": "30", "multi_node": "yes"})
        log = "job_id,vc,gpu_num,cpu_num,submit_time,duration,queue\n1,vcA,2,8,2020-09-01 00:00:00,9,4\n"
        self.assert_cells(self.jobs(log), {"queue": "vcA", "recorded_wait": "4", "cpu": "8"})

    def test_a_column_of_ours_added_to_a_trace_is_read(self):
        self.assert_cells(self.jobs("job_id,submission_time,duration,num_gpu,gpu_memory_gb\nx,5,6,1,9\n"),
                          {"gpu_memory": "9GiB"})

    def test_alibaba(self):
        self.assert_cells(self.nodes(PAI_MACHINES), {"node": "m0", "model": None, "gpus": "0"},
                          {"model": "V100-16GB", "memory": "512GiB"})
        self.assert_cells(self.jobs(PAI_TASKS),
                          {"replicas": "2", "cpu": "6", "memory": "30000MiB", "gpu_fraction": "0.25",
                           "duration": "60"}, {"gpus": "0", "cpu": "0.5"},
                          {"gpus": "2", "gpu_fraction": "0.75"})
        self.assertEqual(self.found["workload"]["skipped"], {"no_end_time": 1, "never_started": 1})
        self.assert_cells(self.jobs(DLRM),
                          {"arrival": "0", "duration": "50", "in_place": "yes", "group": "app_0",
                           "max_per_node": "2", "res:rdma": "25", "res:disk": "640"},
                          {"arrival": "7", "duration": None, "memory": "475GiB", "max_per_node": None})
        self.assert_cells(self.nodes(SPOT_NODES), {"node": "0", "model": "GPU-series-1", "gpus": "4"},
                          {"model": "A10", "cpu": "128"})
        self.assert_cells(self.jobs(SPOT_JOBS), {"priority": "100", "replicas": "2", "gpu_fraction": "0.5"},
                          {"priority": None})

    def test_round_trips(self):
        serving = "node,model,gpus,res:rdma,res:disk\nn,A10,2,100,1000\n"
        for cluster, workload in [(OPENB_NODES, OPENB_PODS), (PAI_MACHINES, PAI_TASKS), (serving, DLRM),
                                  (POOLS, ITP), (POOLS, PHILLY), (POOLS, HELIOS), (SPOT_NODES, SPOT_JOBS)]:
            with self.subTest(workload):
                self.assert_round_trip(self.write("c.csv", cluster), self.write("w.csv", workload))
