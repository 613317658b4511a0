"""Instance-based contrastive learning (Eq. 11), on a grid of contents by styles."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

TEMPERATURE = 0.3


class ContrastiveHeads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.style, self.content = (
            nn.Sequential(nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 128)) for _ in range(2)
        )

    def forward(self, embeddings: Tensor, contents: Tensor, styles: Tensor) -> Tensor:
        """Score the results' CLIP embeddings [N, 512], given each one's content and style index."""
        embeddings = embeddings * embeddings.shape[1] ** 0.5
        same_content, same_style = contents[:, None] == contents, styles[:, None] == styles
        negatives = ~same_content & ~same_style
        by_style = info_nce(self.style(embeddings), same_style & ~same_content, negatives)
        return by_style + info_nce(self.content(embeddings), same_content & ~same_style, negatives)


def info_nce(codes: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Average InfoNCE over the positive pairs: -log(P / (P + the sum of that row's negatives))."""
    codes = F.normalize(codes.float(), dim=1)
    logits = (codes @ codes.T).float() / TEMPERATURE
    against = logits.masked_fill(~negative, -torch.inf).logsumexp(1, keepdim=True)
    return (F.softplus(against - logits) * positive).sum() / positive.sum()
