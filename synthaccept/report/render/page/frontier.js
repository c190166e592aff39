// The frontier of the points that the reader has chosen. The rules are those of report/frontier.py, and a test in a
// browser holds the two together.

class Frontier {
  /** `gaps` say where failed points would have lain. */
  constructor(points, gaps = []) {
    const contenders = points.filter((point) => point.isMeasured && !point.too_slow);
    contenders.sort((first, second) => second.x - first.x || second.y - first.y);

    this.corners = [];
    for (const point of contenders) {
      if (point.y > (this.corners.at(-1)?.y ?? 0)) this.corners.push(point);
    }
    this.corners.reverse();
    this.gaps = gaps;
  }

  /** The measured point with the most throughput, of those that are at least this fast. */
  bestPoint(speed) {
    return this.corners.find((corner) => corner.x >= speed);
  }

  /** The two corners that a speed lies strictly between, if it does. */
  segmentAt(speed) {
    const index = this.corners.indexOf(this.bestPoint(speed));
    if (index <= 0 || this.corners[index].x === speed) return null;
    return [this.corners[index - 1], this.corners[index]];
  }

  throughputAt(speed) {
    const segment = this.segmentAt(speed);
    if (!segment) return this.bestPoint(speed)?.y;

    const [left, right] = segment;
    return left.y + ((speed - left.x) / (right.x - left.x)) * (right.y - left.y);
  }

  isAllFasterThan(speed) {
    return speed < this.corners[0]?.x;
  }

  hasGapAt(speed) {
    const segment = this.segmentAt(speed);
    return segment !== null && this.isBroken(...segment);
  }

  isBroken(left, right) {
    return this.gaps.some((gap) => {
      if (gap.high <= left.x || gap.low >= right.x) return false;
      if (gap.topology === left.topology || gap.topology === right.topology) return true;
      return left.topology !== right.topology && gap.ceiling > right.y;
    });
  }

  /** The corners, each with the number of the unbroken piece of line that it lies on. */
  vertices() {
    let piece = 0;
    return this.corners.map((corner, index) => {
      if (index > 0 && this.isBroken(this.corners[index - 1], corner)) piece += 1;
      return { x: corner.x, y: corner.y, series: corner.series, piece };
    });
  }
}
