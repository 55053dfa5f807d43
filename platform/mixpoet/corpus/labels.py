"""Labels for the default corpus, by rules over titles, words and the poets' dates.

The lists are model-written from literary history. A rule speaks only when it is sure: most poems stay
unlabelled, and the model's classifiers spread the labels from there.
"""

import re
from collections.abc import Mapping, Sequence

from mixpoet.corpus.records import Record, Years

FACTORS = {"experience": ["military", "countryside", "other"], "era": ["prosperous", "troubled"]}


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(sorted(words.split(), key=len, reverse=True)))


# For each class: titles that announce the subject, words that all but prove it, and words that hint at it.
_SUBJECTS = {
    "military": (
        _any_of(
            "塞下 塞上 出塞 入塞 从军 从戎 凉州词 陇头 陇西行 关山月 战城南 征人 征夫 凯歌 边城 边塞 边上 边将 边思 边词 "
            "老将 出师 军中 军城 战场 破虏 平戎 北伐 北征 闻捷 捷报 大阅 阅武 戍 赴边 防秋"
        ),
        _any_of(
            "沙场 战场 烽火 烽烟 狼烟 单于 匈奴 楼兰 胡尘 胡骑 胡马 胡兵 胡儿 胡沙 胡天 胡笳 铁骑 铁马 铁衣 金甲 甲兵 干戈 "
            "征战 百战 战士 战马 战鼓 战血 战骨 战袍 鼓鼙 鼙鼓 刁斗 羽檄 羽书 辕门 从军 三军 六军 王师 戎衣 戎马 征戍 "
            "戍楼 边城 边庭 边尘 边烽 塞垣 塞上 塞外 出塞 玉关 阴山 燕然 轮台 龙城 瀚海 嫖姚 飞将 貔貅 天骄 偏师 官军 虏"
        ),
        _any_of(
            "将军 旌旗 鼓角 画角 吹角 封侯 中原 关山 长城 大漠 黄沙 朔风 羌笛 陇头 雁门 天山 征人 壮士 男儿 报国 "
            "兵 军 战 戎 戈 戍 烽 塞 胡 剑 弓 箭 营 阵 敌 寇 贼 旗 甲 垒 碛 镞 弩 羌 蕃 鼙"
        ),
    ),
    "countryside": (
        _any_of(
            "田家 田园 田舍 田间 农 村居 村舍 村行 村中 村落 山村 江村 山居 山家 野步 野老 郊居 郊行 园居 幽居 归田 "
            "牧童 牧牛 渔父 渔家 渔翁 樵 蚕 耕 织图 插秧 观稼 刈 隐居 溪居"
        ),
        _any_of(
            "田家 田园 田舍 田父 田翁 农家 农夫 老农 桑麻 桑柘 柴门 柴扉 荆扉 茅屋 茅檐 茅舍 茅茨 竹篱 疏篱 篱落 鸡犬 "
            "鸡豚 牧童 牛背 黄犊 村落 村巷 村翁 村酒 山村 江村 野老 邻翁 山家 社酒 社鼓 春耕 躬耕 归耕 荷锄 插秧 "
            "缫丝 采桑 稻花 麦陇 蓑衣 渔樵 樵夫 布谷 桔槔 耒"
        ),
        _any_of(
            "炊烟 牛羊 儿童 丰年 东篱 杖藜 溪边 溪头 钓 渔 樵 村 田 农 耕 锄 犁 桑 蚕 麦 稻 秧 禾 黍 粳 豆 瓜 芋 菜 蔬 "
            "畦 畴 亩 圃 篱 茅 柴 蓑 笠 犊 牛 鸡 犬 鸭 酿 笋 蕨"
        ),
    ),
    "other": (
        _any_of(
            "宫词 宫怨 闺 美人 妓 无题 应制 早朝 侍宴 帖子 及第 下第 省试 寿 挽 悼 七夕 元夕 上元 咏史 牡丹 海棠 观棋 听琴"
        ),
        _any_of(
            "君王 昭阳 长门 未央 金殿 玉阶 宫女 蛾眉 娥眉 罗衣 罗帐 珠帘 翠袖 红袖 红妆 红粉 胭脂 鸳鸯 相思 青楼 画堂 "
            "画楼 笙歌 管弦 歌舞 绮罗 锦瑟 御炉 銮舆 紫宸 丹墀 翰林 翰墨 文章 科名 圣贤 金丹 蓬莱 瑶池 袈裟 妾"
        ),
        _any_of("佳人 美人 芙蓉 阑干 东君 宫 殿 御 绣 锦 妆 钗 罗 绮 黛 鬟 舞 筵 宴 佛 禅 仙 圣 儒 墨 砚 帘 屏 麝 娇 艳"),
    ),
}
_SURE = 3
_MARGIN = 2

# From the founding of the Tang to the An Lushan rebellion (755). Poets whose best work follows it are in neither list.
_PROSPEROUS_TANG = frozenset(
    """李世民 太宗皇帝 明皇帝 李隆基 虞世南 王绩 上官仪 许敬宗 王勃 杨炯 卢照邻 骆宾王 陈子昂 杜审言 宋之问 沈佺期 李峤
    苏味道 崔融 刘希夷 郭震 上官昭容 李适 李乂 刘宪 崔湜 郑愔 武平一 赵彦昭 张说 苏颋 张九龄 贺知章 张旭 张若虚 包融 王翰
    王湾 王之涣 孟浩然 王维 王缙 裴迪 王昌龄 李白 高适 岑参 李颀 崔颢 崔国辅 崔曙 祖咏 綦毋潜 储光羲 常建 丘为 卢象
    孙逖 张子容 万楚 陶翰 贾至 张谓 李华 萧颖士 徐安贞 李邕 薛据 卢僎 蔡希寂 李嶷 崔兴宗""".split()
)
# From the late Tang's mutinies and Huang Chao's rising to the Five Dynasties.
_TROUBLED_TANG = frozenset(
    """杜牧 李商隐 温庭筠 许浑 赵嘏 马戴 薛逢 薛能 刘沧 李频 李群玉 曹邺 刘驾 邵谒 聂夷中 皮日休 陆龟蒙 司空图 曹松 方干
    罗隐 罗邺 秦韬玉 唐彦谦 周朴 郑谷 许棠 张乔 崔涂 韩偓 吴融 杜荀鹤 韦庄 王驾 张蠙 黄滔 徐夤 崔道融 李洞 李山甫
    李咸用 胡曾 来鹄 高蟾 钱珝 裴说 唐求 曹唐 陈陶 贯休 齐己 李中 谭用之 翁承赞 李建勋 孟贯 刘兼 李煜 周昙 汪遵""".split()
)
_SONG_FALLS = (1127, 1276)


def experience(title: str, lines: Sequence[str]) -> str | None:
    text = "|".join(lines)
    per_quatrain = (4 / len(lines)) ** 0.5
    scores = {
        name: 3 * bool(titles.search(title))
        + per_quatrain * (2 * len(set(proofs.findall(text))) + len(set(hints.findall(text))))
        for name, (titles, proofs, hints) in _SUBJECTS.items()
    }
    best, second, _ = sorted(scores, key=scores.__getitem__, reverse=True)
    if scores[best] < _SURE or scores[best] - scores[second] < _MARGIN:
        return None
    # "other" says what a poem is not, so any sign of the army or the farm withholds it.
    return None if best == "other" and scores[second] else best


def era(record: Record, years: Mapping[str, Years]) -> str | None:
    if record.dynasty == "tang":
        if record.author in _PROSPEROUS_TANG:
            return "prosperous"
        return "troubled" if record.author in _TROUBLED_TANG else None
    born, died = years.get(record.author, (None, None))
    if born and died and any(18 <= fall - born <= 55 and died >= fall + 2 for fall in _SONG_FALLS):
        return "troubled"
    return None


def label(record: Record, lines: Sequence[str], years: Mapping[str, Years]) -> dict[str, str | None]:
    return {"experience": experience(record.title, lines), "era": era(record, years)}
