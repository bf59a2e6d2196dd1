using System;
using static Program;

static class Trees
{
    const int MinDepth = 4, DepthStep = 4, StallDepth = 9;

    sealed class Node
    {
        public Node Left, Right;
    }

    static Node Make(int depth)
    {
        if (depth == 0) return new Node();
        Node left = Make(depth - 1), right = Make(depth - 1);
        return new Node { Left = left, Right = right };
    }

    static int Count(Node tree) => tree.Left == null ? 1 : 1 + Count(tree.Left) + Count(tree.Right);

    public static int BinaryTrees(int maxDepth)
    {
        int nodes = Count(Make(maxDepth + 1));
        Node longLived = Make(maxDepth);
        for (int depth = MinDepth; depth <= maxDepth; depth += DepthStep)
            for (int i = 1 << (maxDepth - depth + MinDepth); i > 0; i--) nodes += Count(Make(depth));
        return nodes + Count(longLived);
    }

    static double LongestGap(int count, Action<int> step)
    {
        double longest = 0, last = NowMs();
        for (int index = 0; index < count; index++)
        {
            step(index);
            double now = NowMs();
            longest = Math.Max(longest, now - last);
            last = now;
        }
        return longest;
    }

    public static int Stall(int trees, int replacements)
    {
        var random = new Xorshift();
        var forest = new Node[trees];
        Report("buildGapMs", LongestGap(trees, index => forest[index] = Make(StallDepth)));
        Report("gapMs", LongestGap(replacements, _ => forest[random.Below(trees)] = Make(StallDepth)));
        int check = 0;
        foreach (Node tree in forest) check = Mix(check, Count(tree));
        return check;
    }
}
