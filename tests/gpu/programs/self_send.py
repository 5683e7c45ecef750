"""One rank that sends to itself, which is enough for NCCL to launch a kernel."""

import torch
import torch.distributed as dist

dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
sent = torch.ones(1 << 20, device="cuda")
received = torch.empty_like(sent)
for request in dist.batch_isend_irecv([dist.P2POp(dist.isend, sent, 0), dist.P2POp(dist.irecv, received, 0)]):
    request.wait()
print(received.sum().item())
dist.destroy_process_group()
