"""Drafts, and answers that a model might give to them."""

# A good answer to the sample draft.
NODES = (
    "[rejected] Expired credentials are not the cause: the token is valid for 12 hours.\n\n"
    "[support] The NAT gateway drops idle connections after 350 seconds.\n\n"
    "[rejected] Raising its idle timeout won't work, and retrying the whole export is too costly.\n\n"
    "[decision] Set tcp_keepalive=True on the client, and retry only the failed part.\n\n"
    "[open] Whether the staging account goes through the same gateway is unknown."
)
# The same facts, in many more words.
WORDY = "\n\n".join(
    f"{node[:-1]}, and of all the matters in hand this is a {adjective} one that seems well worth keeping in mind "
    "for the work that is still to come."
    for node, adjective in zip(NODES.split("\n\n"), ("plain", "grave", "dull", "major", "minor"), strict=True)
)
# A good answer to it for pick.
PICKED = "4, 8, 9, 15, 19, 21, 24, 25"
INVENTED = "[support] The fault is in exporter/pool.py, which keeps dead connections."

CHINESE = (
    "嗯，用户想知道为什么登录接口偶尔返回 502。让我先看看日志。让我想想，这个问题可能有好几种原因。\n"
    "我先怀疑是数据库连接池耗尽。让我查一下监控。"
    "等等，不对，连接池最高只用到 12 个，上限是 50 个，所以不是连接池的问题。\n"
    "嗯，那还能是什么呢？让我再看看网关的配置文件。好的，我看到了，gateway/nginx.conf 里的上游端口是8443，不是443。\n"
    "让我再想一想。后端的 keepalive 超时是 5 秒，而网关会把空闲连接保留 60 秒，所以网关会复用已经被后端关闭的连接。\n"
    "好，那应该怎么改呢？让我想想有哪些办法。"
    "可以关掉网关的连接复用，但是每个请求都要重新握手，延迟会明显变高，这个方案不行。\n"
    "嗯，让我再整理一下思路。更好的办法是把后端的超时调到 75 秒，让它比网关的更长。\n"
    "还不确定灰度环境是不是用了同一份配置。好的，我现在已经比较清楚了。让我先去看一下部署脚本，然后再回来告诉用户结论。"
)
CHINESE_NODES = (
    "[反对] 登录接口偶尔返回 502，不是数据库连接池耗尽的问题：最高只用到 12 个，上限 50 个。\n\n"
    "[支持] 上游端口是8443，不是443；后端 keepalive 超时 5 秒，网关保留 60 秒，会复用已关闭的连接。\n\n"
    "[反对] 关掉连接复用不行，每个请求都要握手，延迟变高。\n\n"
    "[决定] 把后端的超时调到 75 秒。\n\n"
    "[待定] 不确定灰度环境是否用同一份配置。"
)
LOOPING = "The cache key ignores the locale, so de and fr share an entry.\n" + "Let me check the file again.\n" * 40
